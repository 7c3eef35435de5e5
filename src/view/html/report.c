// Decides what fits into the page, and writes two parts of its data:
//
//   summary   the run, its events, `files`: {file: path}, and `names`:
//             {function: [name, short name in parts, object, file, line]}
//   flame-N   the call tree of event N (flame_frames.h)

#include "view/html/report.h"

#include "analysis/users_code.h"
#include "model/event.h"
#include "profile/heap_events.h"
#include "profile/shown_names.h"
#include "view/html/flame_frames.h"
#include "view/html/report_cachelines.h"
#include "view/html/report_calls.h"
#include "view/html/report_findings.h"
#include "view/html/report_heap.h"
#include "view/html/report_inlined.h"
#include "view/html/report_listings.h"
#include "view/html/report_rows.h"
#include "view/html/report_timeline.h"

#include <string.h>

enum {
    // Frames are shared out among the chosen events, and again among all.
    CHOSEN_FRAMES = 40000,
    OTHER_FRAMES = 200000,
};

static bool add_flame(ReportData *report, uint32_t event, GError **error) {
    Selection selection = {.events = {event}, .event_count = 1, .threads = report->all.threads};
    g_autoptr(CallTree) tree = call_tree_new(report->profile, &selection, error);
    if (!tree) return false;
    const double total = (double)profile_event(report->profile, event)->total;
    FlamePlan plan = {.trees = {tree},
                      .tree_count = 1,
                      .max_frames = MIN(CHOSEN_FRAMES, OTHER_FRAMES / report->all.event_count),
                      .min_cost = total * report->min_percent / 100};
    if (report->is_chosen[event])
        plan.max_frames = MAX(plan.max_frames, CHOSEN_FRAMES / report->chosen->event_count);
    json_t *frames = flame_frames_value(&plan);
    const json_t *functions = json_object_get(frames, "functions");
    for (size_t i = 0; i < json_array_size(functions); i++)
        report->is_named[json_integer_value(json_array_get(functions, i))] = true;
    page_add_numbered_data(report->data, "flame", event, frames);
    return true;
}

static bool add_flames(ReportData *report, GError **error) {
    for (uint32_t event = 0; event < report->all.event_count; event++)
        if (!add_flame(report, event, error)) return false;
    return true;
}

// Another source may mean something else by the same name.
static void describe_simulated(json_t *object, const Profile *profile, const char *name) {
    if (strcmp(profile->count_source, "simulated") != 0) return;
    for (const SimEventInfo *info = sim_events; info < sim_events + SIM_EVENT_COUNT; info++) {
        if (strcmp(info->name, name) != 0) continue;
        json_object_set_new(object, "description", json_string(info->description));
        if (info->share_of != SIM_NONE)
            json_object_set_new(object, "shareOf", json_string(sim_events[info->share_of].name));
    }
}

static json_t *events_json(const Profile *profile) {
    json_t *array = json_array();
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const ProfileEvent *event = profile_event(profile, id);
        json_t *object =
            json_pack("{si so so so so}", "id", (int)id, "name", page_text(event->name), "origin",
                      page_text(origin_name(event->origin)), "total", page_count(event->total),
                      "samples", page_count(event->samples));
        describe_simulated(object, profile, event->name);
        const HeapEvent of_heap = heap_event_named(event->name);
        if (profile_is_of_heap(profile) && of_heap != HEAP_EVENT_COUNT)
            json_object_set_new(object, "description",
                                json_string(heap_events[of_heap].description));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *names_json(ReportData *report) {
    const Profile *profile = report->profile;
    json_t *names = json_object();
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        if (!report->is_named[id]) continue;
        const ProfileFunction *function = profile_function(profile, id);
        const char *object = path_base_name(profile_binary(profile, function->binary)->path);
        const char *shown = profile_shown_name(profile, id);
        page_set_numbered(names, id,
                          json_pack("[ooooo]", page_text(function->name), page_function_name(shown),
                                    page_text(object), report_file(report, function->file),
                                    page_count(function->line)));
    }
    return names;
}

static json_t *files_json(const ReportData *report) {
    json_t *files = json_object();
    for (uint32_t id = 0; id < report->profile->files.count; id++)
        if (report->file_is_named[id])
            page_set_numbered(files, id, page_text(profile_file(report->profile, id)->path));
    return files;
}

static json_t *notes_json(const ReportData *report) {
    const Profile *profile = report->profile;
    json_t *notes = page_profile_notes(profile);
    if (report->chosen->threads)
        json_array_append_new(notes, json_string("Only some threads were chosen. Totals and "
                                                 "shares are those of the whole profile."));
    if (report->chosen->functions)
        json_array_append_new(notes, json_string("Only some functions were chosen for the table "
                                                 "and the source. The flame graph has all."));
    return notes;
}

static void add_summary(ReportData *report) {
    const Profile *profile = report->profile;
    json_t *chosen = json_array();
    for (uint32_t i = 0; i < report->chosen->event_count; i++)
        json_array_append_new(chosen, json_integer(report->chosen->events[i]));
    json_t *summary =
        json_pack("{so so so so sb sb}", "command", page_text(profile->command), "source",
                  page_text(profile->count_source), "cpuModel", page_text(profile->cpu_model),
                  "recordedAt", page_text(profile->recorded_at), "hasCalls", profile->has_calls,
                  "hasPaths", profile->has_paths);
    json_object_update_new(summary, json_pack("{so so so so}", "notes", notes_json(report),
                                              "events", events_json(profile), "chosen", chosen,
                                              "names", names_json(report)));
    json_object_set_new(summary, "files", files_json(report)); // now that the names have theirs
    page_add_data(report->data, "summary", summary);
}

static bool add_parts(ReportData *report, GError **error) {
    // One pass over each table is far quicker than one for each event.
    if (!profile_load(report->profile, PROFILE_EVERYTHING, report->all.events,
                      report->all.event_count, error))
        return false;
    report->charged_locations = charged_locations(report->profile);
    g_autoptr(GArray) inlined = report_add_inlined(report);
    report_add_heap(report);
    g_autoptr(Rows) functions = rows_new(report->profile, &report->all, KEY_SYMBOL, error);
    if (!functions || !report_add_rows(report, functions, error) || !add_flames(report, error) ||
        !report_add_findings(report, error) || !report_add_cachelines(report, error) ||
        !report_add_timeline(report, error) ||
        !report_add_listings(report, functions, inlined, error))
        return false;
    report_add_calls(report);
    add_summary(report);
    return true;
}

GString *report_page_new(Profile *profile, const Selection *selection, double min_percent,
                         GError **error) {
    g_autoptr(GString) data = g_string_new(NULL);
    g_autofree bool *is_named = g_new0(bool, profile->functions.count);
    g_autofree bool *needs_listing = g_new0(bool, profile->functions.count);
    g_autofree bool *file_is_named = g_new0(bool, profile->files.count);
    ReportData report = {.profile = profile,
                         .chosen = selection,
                         .all = *selection,
                         .min_percent = min_percent,
                         .data = data,
                         .is_named = is_named,
                         .file_is_named = file_is_named,
                         .needs_listing = needs_listing};
    profile->is_for_sharing = true;
    report.all.event_count = profile->events.count;
    memcpy(report.all.events, profile_every_event(), profile->events.count * sizeof(uint32_t));
    for (uint32_t i = 0; i < selection->event_count; i++)
        report.is_chosen[selection->events[i]] = true;
    source_texts_init(&report.texts, profile);
    const bool is_whole = add_parts(&report, error);
    source_texts_clear(&report.texts);
    g_free(report.charged_locations);
    if (!is_whole) return NULL;
    return page_new("report", *profile->command ? profile->command : profile->count_source, data);
}
