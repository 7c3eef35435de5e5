// Adds to attribution's profile which types and fields the costly functions access. It watches
// nothing while the program runs: all of it comes from their code and debug information afterwards.
#include "base/numbers.h"
#include "collect/attribution/attribution.h"
#include "collect/attribution/stall_shares.h"
#include "collect/common/collector.h"
#include "profile/builder.h"
#include "symbols/ownership.h"
#include "symbols/typed_accesses.h"

#include <stdlib.h>

// Each takes up to a few milliseconds.
enum { MAX_FUNCTIONS = 24 };

// Of all cycles, or of all coherence misses, in a function that is worth a look.
static const double LEAST_SHARE = 0.005;

typedef struct {
    uint32_t function;
    double share;
} FunctionShare;

static int compare_shares(const void *left, const void *right) {
    return COMPARE(((const FunctionShare *)right)->share, ((const FunctionShare *)left)->share);
}

// The costliest first. A thread that writes to a contended line matters even if it never waits.
static FunctionShare *rank_functions(const Profile *profile) {
    FunctionShare *functions = g_new0(FunctionShare, profile->functions.count);
    for (uint32_t id = 0; id < profile->functions.count; id++) functions[id].function = id;
    g_autofree double *shares = stall_shares(profile);
    for (uint32_t id = 1; shares && id < profile->instructions.count; id++)
        functions[profile_instruction(profile, id)->function].share += shares[id];
    double misses = 1;
    for (uint32_t id = 1; id < profile->line_uses.count; id++)
        misses += (double)profile_line_use(profile, id)->costs.misses;
    for (uint32_t id = 1; id < profile->line_uses.count; id++) {
        const ProfileLineUse *use = profile_line_use(profile, id);
        functions[profile_instruction(profile, use->instruction)->function].share +=
            (double)use->costs.misses / misses;
    }
    // Nobody will lay out a system library's types anew.
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const ProfileFunction *function = profile_function(profile, id);
        if (!function->file || binary_is_system(profile_binary(profile, function->binary)->path))
            functions[id].share = 0;
    }
    qsort(functions, profile->functions.count, sizeof *functions, compare_shares);
    return functions;
}

static TypedFunction *open_function(const Profile *profile, CodeMap *code, uint32_t id) {
    const ProfileFunction *function = profile_function(profile, id);
    const ProfileBinary *binary = profile_binary(profile, function->binary);
    const GPtrArray *files = code_map_files(code);
    for (guint i = 0; i < files->len; i++) {
        CodeFile *file = files->pdata[i];
        const char *build_id = code_file_build_id(file);
        if (g_str_equal(code_file_path(file), binary->path) &&
            g_str_equal(build_id ? build_id : "", binary->build_id))
            return typed_function_new(file, code_file_symbol(file, function->address));
    }
    return NULL;
}

// `known` has the ids of the types that were added before, by their entries.
static uint32_t add_type(Profile *profile, GHashTable *known, DebugInfo *info, DataType type) {
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(known, type.die.addr));
    if (id) return id;
    g_autofree char *name = data_type_name(&type);
    int line = 0;
    dwarf_decl_line(&type.die, &line);
    const char *file = dwarf_info_declaring_file(info, &type.die);
    g_autofree char *path =
        file && g_path_is_absolute(file) ? g_canonicalize_filename(file, "/") : g_strdup(file);
    const uint32_t new_id = profile->types.count;
    id = profile_add_type(profile, &(ProfileType){name, (uint32_t)type.size_bytes,
                                                  profile_add_file(profile, path), (uint32_t)line});
    g_hash_table_insert(known, type.die.addr, GUINT_TO_POINTER(id));
    g_autoptr(GArray) fields = data_type_fields(info, &type);
    for (guint i = 0; id == new_id && i < fields->len; i++) {
        const DataField *field = &g_array_index(fields, DataField, i);
        profile_add_field(profile,
                          &(ProfileField){id, (uint32_t)field->offset, (uint32_t)field->size_bytes,
                                          (uint32_t)field->alignment_bytes, field->name});
    }
    return id;
}

// By instruction: the stride that most of its misses had, or 0.
static uint32_t *observed_strides(const Profile *profile) {
    uint32_t *strides = g_new0(uint32_t, profile->instructions.count);
    for (uint32_t id = 1; id < profile->patterns.count; id++) {
        const ProfilePattern *pattern = profile_pattern(profile, id);
        const uint64_t stride = MIN(pattern->stride, -pattern->stride);
        if (2 * pattern->strided > pattern->misses && stride <= UINT32_MAX)
            strides[pattern->instruction] = (uint32_t)stride;
    }
    return strides;
}

static void fill_profile(void *code, ProfileFiller *filler) {
    Profile *profile = profile_filler_profile(filler);
    g_autofree FunctionShare *ranked = rank_functions(profile);
    g_autoptr(GHashTable) functions =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)typed_function_free);
    for (uint32_t i = 0;
         i < MIN(profile->functions.count, MAX_FUNCTIONS) && ranked[i].share >= LEAST_SHARE; i++) {
        TypedFunction *function = open_function(profile, code, ranked[i].function);
        if (function)
            g_hash_table_insert(functions, GUINT_TO_POINTER(ranked[i].function), function);
    }
    g_autofree uint32_t *strides = observed_strides(profile);
    g_autoptr(GHashTable) types = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; g_hash_table_size(functions) && id < profile->instructions.count; id++) {
        const ProfileInstruction *instruction = profile_instruction(profile, id);
        TypedFunction *function =
            g_hash_table_lookup(functions, GUINT_TO_POINTER(instruction->function));
        TypedAccess access;
        if (!function ||
            !typed_function_access(function, instruction->address, strides[id], &access) ||
            access.place.type.size_bytes > UINT32_MAX)
            continue;
        profile_add_typed_access(
            profile,
            &(ProfileTypedAccess){id, add_type(profile, types, access.info, access.place.type),
                                  (uint32_t)access.place.offset, access.size_bytes, access.writes,
                                  access.place.array});
    }
}

static const SimObserver *start(Collection *collection) {
    if (collection->patterns != PATTERNS_NONE && collection->simulation.needs & NEED_CACHES)
        attribution_extend(collection->attribution,
                           (ProfileExtension){attribution_code_map(collection->attribution),
                                              .fill = fill_profile});
    return NULL;
}

const Collector types_collector = {.start = start};
