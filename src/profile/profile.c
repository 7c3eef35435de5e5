#include "profile/profile.h"

#include "base/distinct_names.h"
#include "base/privacy.h"
#include "profile/timeline.h"

#include <string.h>

#define KEY_UP_TO(Type, field) (offsetof(Type, field) + sizeof(((Type *)NULL)->field))
#define TABLE(name, Type, last_key_field)                                                          \
    { offsetof(Profile, name), sizeof(Type), KEY_UP_TO(Type, last_key_field) }

static const struct {
    size_t offset, row_size, key_size;
} tables[] = {
    TABLE(events, ProfileEvent, name),
    TABLE(threads, ProfileThread, tid),
    TABLE(binaries, ProfileBinary, build_id),
    TABLE(files, ProfileFile, path),
    TABLE(functions, ProfileFunction, binary),
    TABLE(locations, ProfileLocation, inlined_at),
    TABLE(instructions, ProfileInstruction, location),
    TABLE(data, ProfileData, line),
    TABLE(sites, ProfileSite, data),
    TABLE(branches, ProfileBranch, target),
    TABLE(patterns, ProfilePattern, instruction),
    TABLE(types, ProfileType, line),
    TABLE(fields, ProfileField, name),
    TABLE(typed_accesses, ProfileTypedAccess, instruction),
    TABLE(trials, ProfileTrial, change),
    TABLE(limits, ProfileLimit, instruction),
    TABLE(compilers, ProfileCompiler, function),
    TABLE(cachelines, ProfileCacheline, size_bytes),
    TABLE(line_uses, ProfileLineUse, data),
    TABLE(heap_samples, ProfileHeapSample, time),
    TABLE(heap_holdings, ProfileHeapHolding, instruction),
    TABLE(paths, ProfilePath, instruction),
    TABLE(calls, ProfileCall, instruction),
    TABLE(totals, ProfileTotal, function),
};

static void add_unknown_rows(Profile *profile) {
    const char *unknown = profile_text(profile, "[unknown]"), *none = profile_text(profile, "");
    profile_table_append(&profile->threads, &(ProfileThread){.name = unknown});
    profile_table_append(&profile->binaries, &(ProfileBinary){unknown, none, none, false});
    profile_table_append(&profile->files, &(ProfileFile){none, none});
    profile_table_append(&profile->functions, &(ProfileFunction){.name = unknown});
    profile_table_append(&profile->locations, &(ProfileLocation){0});
    profile_table_append(&profile->instructions, &(ProfileInstruction){0});
    profile_table_append(&profile->data, &(ProfileData){.name = unknown});
    profile_table_append(&profile->sites, &(ProfileSite){0});
    profile_table_append(&profile->branches, &(ProfileBranch){0});
    profile_table_append(&profile->patterns, &(ProfilePattern){0});
    profile_table_append(&profile->types, &(ProfileType){.name = unknown});
    profile_table_append(&profile->fields, &(ProfileField){.name = unknown});
    profile_table_append(&profile->typed_accesses, &(ProfileTypedAccess){.array = none});
    profile_table_append(&profile->trials, &(ProfileTrial){0});
    profile_table_append(&profile->limits, &(ProfileLimit){0});
    profile_table_append(&profile->compilers, &(ProfileCompiler){.producer = none});
    profile_table_append(&profile->cachelines, &(ProfileCacheline){0});
    profile_table_append(&profile->line_uses, &(ProfileLineUse){0});
    profile_table_append(&profile->heap_samples, &(ProfileHeapSample){0});
    profile_table_append(&profile->heap_holdings, &(ProfileHeapHolding){0});
    profile_table_append(&profile->paths, &(ProfilePath){0});
    profile_table_append(&profile->calls, &(ProfileCall){0});
    profile_table_append(&profile->totals, &(ProfileTotal){0});
}

Profile *profile_new(void) {
    Profile *profile = g_new0(Profile, 1);
    profile->strings = g_string_chunk_new(1 << 16);
    profile->count_source = profile->command = profile_text(profile, "");
    profile->cpu_model = profile->model_file = profile->model_revision = profile->recorded_at =
        profile_text(profile, "");
    profile->notes = g_ptr_array_new_with_free_func(g_free);
    profile->code = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    profile->texts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        profile_table_init(G_STRUCT_MEMBER_P(profile, tables[i].offset), tables[i].row_size,
                           tables[i].key_size);
    add_unknown_rows(profile);
    profile->short_names = g_new0(ProfileShortNames, 1);
    profile->short_names->names = distinct_names_new();
    profile->short_names->marks = g_hash_table_new(NULL, NULL);
    profile->short_names->texts = g_string_chunk_new(1024);
    return profile;
}

void profile_free(Profile *profile) {
    if (!profile) return;
    if (profile->store) profile->store->free(profile->store);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        profile_table_clear(G_STRUCT_MEMBER_P(profile, tables[i].offset));
    if (profile->requests) g_array_unref(profile->requests);
    g_clear_pointer(&profile->timeline, profile_timeline_free);
    g_hash_table_unref(profile->texts);
    g_hash_table_unref(profile->code);
    g_ptr_array_unref(profile->notes);
    warnings_clear(&profile->warnings);
    distinct_names_free(profile->short_names->names);
    g_hash_table_unref(profile->short_names->marks);
    g_string_chunk_free(profile->short_names->texts);
    g_free(profile->short_names);
    g_string_chunk_free(profile->strings);
    g_free(profile);
}

const char *profile_text(Profile *profile, const char *text) {
    return g_string_chunk_insert_const(profile->strings, text ? text : "");
}

int profile_find_event(const Profile *profile, const char *name) {
    for (uint32_t event = 0; event < profile->events.count; event++)
        if (strcmp(profile_event(profile, event)->name, name) == 0) return (int)event;
    return -1;
}

bool profile_load(Profile *profile, ProfileParts parts, const uint32_t *events,
                  uint32_t event_count, GError **error) {
    return !profile->store || profile->store->load(profile, parts, events, event_count, error);
}

bool profile_load_timeline(Profile *profile, GError **error) {
    return profile->timeline || profile->time_part || !profile->store ||
           profile->store->load_timeline(profile, error);
}

const uint32_t *profile_every_event(void) {
    static uint32_t events[PROFILE_MAX_EVENTS];
    for (uint32_t event = 0; event < PROFILE_MAX_EVENTS; event++) events[event] = event;
    return events;
}

const GArray *profile_code(Profile *profile, uint32_t function, GError **error) {
    if (profile->store && !g_hash_table_contains(profile->code, GUINT_TO_POINTER(function)) &&
        !profile->store->load_code(profile, function, error))
        return NULL;
    return g_hash_table_lookup(profile->code, GUINT_TO_POINTER(function));
}

GBytes *profile_file_text(Profile *profile, uint32_t file, GError **error) {
    if (profile->store && !g_hash_table_contains(profile->texts, GUINT_TO_POINTER(file)) &&
        !profile->store->load_text(profile, file, error))
        return NULL;
    return g_hash_table_lookup(profile->texts, GUINT_TO_POINTER(file));
}

const char *profile_code_copied_from(const Profile *profile, uint32_t binary) {
    const ProfileBinary *row = profile_binary(profile, binary);
    return row->is_kernel ? PRIVACY_OWNER_ONLY : row->path;
}
