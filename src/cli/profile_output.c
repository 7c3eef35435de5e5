#include "cli/profile_output.h"

#include "base/atomic_file.h"
#include "base/json.h"
#include "format/output.h"
#include "profile/builder.h"
#include "profile/file_write.h"
#include "view/json/profile.h"

#include <stdio.h>
#include <string.h>

static bool is_discarded(const char *path) {
    g_autofree char *target = atomic_file_target(path);
    return strcmp(target, "/dev/null") == 0;
}

// The file that is there moves aside, and so replaces another.
bool profile_output_check(const char *path, char **words, GError **error) {
    if (is_discarded(path)) return true;
    OutputPlan plan = {FILE_PROFILE, .command = words};
    g_autofree char *target = atomic_file_target(path);
    g_autofree char *previous = g_strconcat(target, PROFILE_PREVIOUS_SUFFIX, NULL);
    return output_check(path, &plan, error) &&
           (!g_file_test(path, G_FILE_TEST_EXISTS) || output_check(previous, &plan, error));
}

void profile_output_print_json(const Profile *profile, const char *path, bool has_paths,
                               int exit_status) {
    json_t *events = json_object();
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const ProfileEvent *event = profile_event(profile, id);
        json_t *facts = json_pack("{so ss}", "value", json_count(event->total), "source",
                                  origin_name(event->origin));
        if (strcmp(profile->count_source, "hardware") == 0)
            json_object_set_new(facts, "samples", json_count(event->samples));
        if (event->high)
            json_object_set_new(facts, "interval", json_count_pair(event->low, event->high));
        json_object_set_new(events, event->name, facts);
    }
    json_t *document = json_pack(
        "{si so si so sb so}", "schema", 1, "profile", json_text(path), "exit_status", exit_status,
        "cpu_model", json_text(profile->cpu_model), "call_paths", has_paths, "events", events);
    profile_json_add_remarks(document, profile);
    g_autoptr(GString) text = g_string_new("");
    json_append_document(text, document, 0);
    fputs(text->str, stderr);
}

// The program may have put a file of its own at the path, so that is checked again.
bool profile_output_save(Profile *profile, const char *path, bool omits_sources, GError **error) {
    if (is_discarded(path)) return true;
    profile->omits_sources = omits_sources;
    if (!omits_sources) profile_keep_source_files(profile);
    return profile_output_check(path, NULL, error) && profile_write(profile, path, error);
}
