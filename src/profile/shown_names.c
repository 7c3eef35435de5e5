#include "profile/shown_names.h"

#include "base/distinct_names.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const ProfileFunction *function;
    uint32_t id;
    const char *file; // without its folder; empty if it is not known
} Namesake;

static int compare_names(const Namesake *a, const Namesake *b) {
    return COMPARE(a->function->binary, b->function->binary)
               ?: strcmp(a->function->name, b->function->name);
}

// Within a file, the compiled functions come before the inlined ones, which have no address.
static int compare_namesakes(const void *first, const void *second) {
    const Namesake *a = first, *b = second;
    return compare_names(a, b)
               ?: strcmp(a->file, b->file) ?: COMPARE(b->function->address, a->function->address);
}

static bool are_compiled_from_one_file(const Namesake *a, const Namesake *b) {
    return a->function->address && b->function->address && strcmp(a->file, b->file) == 0;
}

static void mark_namesakes(ProfileShortNames *known, const Namesake *group, guint count) {
    guint first_with_file = 0;
    while (first_with_file < count - 1 && !*group[first_with_file].file) first_with_file++;
    const bool files_differ = strcmp(group[first_with_file].file, group[count - 1].file) != 0;
    for (guint i = 0; i < count; i++) {
        const bool needs_address =
            (i > 0 && are_compiled_from_one_file(&group[i - 1], &group[i])) ||
            (i + 1 < count && are_compiled_from_one_file(&group[i], &group[i + 1]));
        if (!needs_address && !(files_differ && *group[i].file)) continue;
        g_autofree char *mark = needs_address
                                    ? g_strdup_printf("@0x%" PRIx64, group[i].function->address)
                                    : g_strconcat("@", group[i].file, NULL);
        g_hash_table_insert(known->marks, GUINT_TO_POINTER(group[i].id),
                            g_string_chunk_insert_const(known->texts, mark));
    }
}

static void find_marks(const Profile *profile) {
    const uint32_t count = profile->functions.count;
    g_autofree Namesake *all = g_new(Namesake, count);
    for (uint32_t id = 0; id < count; id++) {
        const ProfileFunction *function = profile_function(profile, id);
        const char *path = profile_file(profile, function->file)->path, *slash = strrchr(path, '/');
        all[id] = (Namesake){function, id, slash ? slash + 1 : path};
    }
    qsort(all, count, sizeof *all, compare_namesakes);
    for (uint32_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && compare_names(&all[first], &all[end]) == 0;) end++;
        mark_namesakes(profile->short_names, all + first, end - first);
    }
}

// A live profile gains functions while it is shown.
static ProfileShortNames *known_names(const Profile *profile) {
    ProfileShortNames *known = profile->short_names;
    if (known->function_count < profile->functions.count) find_marks(profile);
    for (; known->function_count < profile->functions.count; known->function_count++)
        distinct_names_add(known->names, profile_function(profile, known->function_count)->name);
    return known;
}

const char *profile_short_symbol(const Profile *profile, const char *full) {
    return distinct_names_get(known_names(profile)->names, full);
}

const char *profile_shown_symbol(const Profile *profile, const char *full) {
    return profile->shows_full_names ? full : profile_short_symbol(profile, full);
}

const char *profile_name_mark(const Profile *profile, uint32_t function) {
    return g_hash_table_lookup(known_names(profile)->marks, GUINT_TO_POINTER(function)) ?: "";
}

const char *profile_shown_name(const Profile *profile, uint32_t function) {
    const char *name = profile_shown_symbol(profile, profile_function(profile, function)->name);
    const char *mark = profile_name_mark(profile, function);
    if (!*mark) return name;
    g_autofree char *marked = g_strconcat(name, mark, NULL);
    return g_string_chunk_insert_const(profile->short_names->texts, marked);
}
