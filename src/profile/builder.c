#include "profile/builder.h"
#include "profile/timeline.h"

#include <string.h>
#include <sys/stat.h>

// Generated tables can be far larger than anything that people read.
enum { MAX_SOURCE_BYTES = 32 << 20 };

void profile_add_note(Profile *profile, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(profile->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

uint32_t profile_add_event(Profile *profile, const char *name, Origin origin) {
    g_assert(origin != ORIGIN_NONE);
    ProfileEvent row = {profile_text(profile, name), .origin = origin};
    uint32_t event = profile_table_intern(&profile->events, &row);
    g_assert(event < PROFILE_MAX_EVENTS);
    return event;
}

uint32_t profile_add_thread(Profile *profile, const ProfileThread *thread) {
    ProfileThread row = {profile_text(profile, thread->name), thread->pid, thread->tid};
    return profile_table_intern(&profile->threads, &row);
}

uint32_t profile_add_binary(Profile *profile, const ProfileBinary *binary) {
    ProfileBinary row = {profile_text(profile, binary->path),
                         profile_text(profile, binary->build_id),
                         profile_text(profile, binary->architecture), binary->is_kernel};
    return profile_table_intern(&profile->binaries, &row);
}

uint32_t profile_add_file(Profile *profile, const char *path) {
    ProfileFile row = {profile_text(profile, path), profile_file(profile, 0)->sha256};
    return profile_table_intern(&profile->files, &row);
}

uint32_t profile_add_function(Profile *profile, const ProfileFunction *function) {
    ProfileFunction row = *function;
    row.name = profile_text(profile, function->name);
    return profile_table_intern(&profile->functions, &row);
}

uint32_t profile_add_location(Profile *profile, const ProfileLocation *location) {
    g_assert(location->inlined_at < profile->locations.count);
    return profile_table_intern(&profile->locations, location);
}

uint32_t profile_add_instruction(Profile *profile, const ProfileInstruction *instruction) {
    return profile_table_intern(&profile->instructions, instruction);
}

uint32_t profile_add_data(Profile *profile, const ProfileData *data) {
    ProfileData row = *data;
    row.name = profile_text(profile, data->name);
    return profile_table_intern(&profile->data, &row);
}

uint32_t profile_add_site(Profile *profile, const ProfileSite *site) {
    return profile_table_intern(&profile->sites, site);
}

uint32_t profile_add_total(Profile *profile, const ProfileTotal *total) {
    return profile_table_intern(&profile->totals, total);
}

uint32_t profile_table_add_branch(ProfileTable *branches, const ProfileBranch *branch) {
    ProfileBranch key = {.instruction = branch->instruction, .target = branch->target};
    uint32_t id = profile_table_intern(branches, &key);
    ProfileBranch *row = profile_table_row(branches, id);
    row->taken += branch->taken;
    row->not_taken += branch->not_taken;
    row->missed += branch->missed;
    return id;
}

uint32_t profile_add_branch(Profile *profile, const ProfileBranch *branch) {
    return profile_table_add_branch(&profile->branches, branch);
}

uint32_t profile_add_pattern(Profile *profile, const ProfilePattern *pattern) {
    uint32_t id = profile_table_intern(&profile->patterns, pattern);
    ProfilePattern *row = profile_table_row(&profile->patterns, id);
    if (pattern->accesses > row->accesses) *row = *pattern;
    return id;
}

uint32_t profile_add_type(Profile *profile, const ProfileType *type) {
    ProfileType row = *type;
    row.name = profile_text(profile, type->name);
    return profile_table_intern(&profile->types, &row);
}

uint32_t profile_add_field(Profile *profile, const ProfileField *field) {
    ProfileField row = *field;
    row.name = profile_text(profile, field->name);
    return profile_table_intern(&profile->fields, &row);
}

uint32_t profile_add_typed_access(Profile *profile, const ProfileTypedAccess *access) {
    ProfileTypedAccess row = *access;
    row.array = profile_text(profile, access->array);
    return profile_table_intern(&profile->typed_accesses, &row);
}

uint32_t profile_add_trial(Profile *profile, const ProfileTrial *trial) {
    return profile_table_intern(&profile->trials, trial);
}

uint32_t profile_add_cacheline(Profile *profile, const ProfileCacheline *line) {
    return profile_table_append(&profile->cachelines, line);
}

uint32_t profile_add_line_use(Profile *profile, const ProfileLineUse *use) {
    ProfileLineUse blank = *use;
    blank.costs = (LineCosts){0};
    uint32_t id = profile_table_intern(&profile->line_uses, &blank);
    ProfileLineUse *row = profile_table_row(&profile->line_uses, id);
    line_costs_add(&row->costs, &use->costs);
    return id;
}

uint32_t profile_add_path(Profile *profile, const ProfilePath *path) {
    g_assert(path->parent < profile->paths.count);
    ProfilePath key = {path->parent, path->thread, path->function, path->instruction, 0};
    uint32_t id = profile_table_intern(&profile->paths, &key);
    ((ProfilePath *)profile_table_row(&profile->paths, id))->count += path->count;
    return id;
}

uint32_t profile_add_call(Profile *profile, const ProfileCall *call) {
    ProfileCall key = {call->thread, call->caller, call->callee, call->instruction, 0};
    uint32_t id = profile_table_intern(&profile->calls, &key);
    ((ProfileCall *)profile_table_row(&profile->calls, id))->count += call->count;
    return id;
}

static void clear_code(void *code) {
    g_byte_array_unref(((ProfileCode *)code)->bytes);
}

// Appends those of the bytes that lie past the run's end. False if that would leave a gap.
static bool extend_run(ProfileCode *run, uint64_t address, const uint8_t *bytes, size_t size) {
    if (address - run->address > run->bytes->len) return false;
    size_t known = run->bytes->len - (address - run->address);
    if (size > known) g_byte_array_append(run->bytes, bytes + known, (guint)(size - known));
    return true;
}

static GArray *runs_of(Profile *profile, uint32_t function) {
    GArray *runs = g_hash_table_lookup(profile->code, GUINT_TO_POINTER(function));
    if (runs) return runs;
    runs = g_array_new(false, false, sizeof(ProfileCode));
    g_array_set_clear_func(runs, clear_code);
    g_hash_table_insert(profile->code, GUINT_TO_POINTER(function), runs);
    return runs;
}

void profile_add_code(Profile *profile, uint32_t function, uint64_t address, const void *bytes,
                      size_t size_bytes) {
    if (!size_bytes) return;
    GArray *runs = runs_of(profile, function);
    // The bytes extend the last run that starts at or before them, or else are a new one. That run
    // then takes in those after it that it has reached.
    guint next = runs->len;
    while (next && g_array_index(runs, ProfileCode, next - 1).address > address) next--;
    if (!next ||
        !extend_run(&g_array_index(runs, ProfileCode, next - 1), address, bytes, size_bytes)) {
        ProfileCode run = {address, g_byte_array_new()};
        extend_run(&run, address, bytes, size_bytes);
        g_array_insert_val(runs, next++, run);
    }
    while (next < runs->len) {
        ProfileCode *later = &g_array_index(runs, ProfileCode, next);
        if (!extend_run(later - 1, later->address, later->bytes->data, later->bytes->len)) break;
        g_array_remove_index(runs, next);
    }
}

void profile_set_file_text(Profile *profile, uint32_t file, GBytes *text) {
    g_autofree char *sha256 = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, text);
    const char *kept = profile_text(profile, sha256);
    ((ProfileFile *)profile_table_row(&profile->files, file))->sha256 = kept;
    g_hash_table_insert(profile->texts, GUINT_TO_POINTER(file), g_bytes_ref(text));
}

GBytes *profile_read_source_file(const char *path) {
    struct stat status;
    char *text;
    gsize size;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        status.st_size > MAX_SOURCE_BYTES || !g_file_get_contents(path, &text, &size, NULL))
        return NULL;
    return g_bytes_new_take(text, size);
}

void profile_keep_source_files(Profile *profile) {
    for (uint32_t file = 1; file < profile->files.count; file++) {
        if (g_hash_table_contains(profile->texts, GUINT_TO_POINTER(file))) continue;
        g_autoptr(GBytes) text = profile_read_source_file(profile_file(profile, file)->path);
        if (text) profile_set_file_text(profile, file, text);
    }
}

void profile_attribute(Profile *profile, uint32_t site, uint32_t event, uint64_t cost) {
    g_assert(event < profile->events.count);
    profile_table_add(&profile->sites, site, event, cost);
    ((ProfileEvent *)profile_table_row(&profile->events, event))->total += cost;
}

void profile_attribute_samples(Profile *profile, uint32_t site, uint32_t event, uint64_t cost,
                               uint64_t samples) {
    profile_attribute(profile, site, event, cost);
    profile_table_add(&profile->sites, site, PROFILE_MAX_EVENTS + event, samples);
    ((ProfileEvent *)profile_table_row(&profile->events, event))->samples += samples;
}

void profile_forget_costs(Profile *profile) {
    ProfileTable *tables[] = {&profile->sites, &profile->branches, &profile->paths, &profile->calls,
                              &profile->totals};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autofree void *none = g_malloc0(tables[i]->row_size);
        profile_table_clear(tables[i]);
        profile_table_append(tables[i], none);
    }
    for (uint32_t id = 0; id < profile->events.count; id++) {
        ProfileEvent *event = profile_table_row(&profile->events, id);
        event->total = event->samples = 0;
    }
    g_clear_pointer(&profile->timeline, profile_timeline_free);
    g_ptr_array_set_size(profile->notes, 0);
    warnings_clear(&profile->warnings);
}
