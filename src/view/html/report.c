// Decides what fits into the page, and writes two parts of its data:
//
//   summary    the run, its events, and `names`: {function: [name, object, file, line]}
//   table-N    for event N, the `self` and `children` of each function in the summary's `rows`,
//              and `rest`, the cost of those that were left out

#include "view/html/report.h"

#include "analysis/rows.h"
#include "base/numbers.h"
#include "model/event.h"
#include "view/html/page.h"
#include "view/html/report_data.h"
#include "view/html/report_findings.h"
#include "view/html/report_flame.h"
#include "view/html/report_listing.h"
#include "view/html/report_objects.h"
#include "view/html/report_timeline.h"

#include <string.h>

enum {
    MAX_ROWS = 20000,
    MAX_TABLE_CELLS = 200000, // rows times events
    // Frames are shared out among the chosen events, and again among all.
    CHOSEN_FRAMES = 40000,
    OTHER_FRAMES = 200000,
    MAX_LISTINGS = 300,
    MAX_LISTINGS_BYTES = 2 << 20,
    CHOSEN_WEIGHT = 8, // a share of a chosen event counts as this many of another
};

static bool is_chosen(const ReportData *report, uint32_t event) {
    for (uint32_t i = 0; i < report->chosen->event_count; i++)
        if (report->chosen->events[i] == event) return true;
    return false;
}

typedef struct {
    const Row *row;
    double weight;
} RankedRow;

static int compare_weights(const void *first, const void *second) {
    double a = ((const RankedRow *)first)->weight, b = ((const RankedRow *)second)->weight;
    return COMPARE(b, a);
}

// RankedRow rows, by their largest share of any event: their own, or with their callees' times
// `children_weight`. Those under the user's limit are left out.
static GArray *rank_rows(const ReportData *report, const Rows *rows, double children_weight) {
    double weights[PROFILE_MAX_EVENTS];
    for (uint32_t event = 0; event < rows->event_count; event++)
        weights[event] = is_chosen(report, event) ? CHOSEN_WEIGHT : 1;
    GArray *ranking = g_array_new(false, false, sizeof(RankedRow));
    for (const Row *row = rows->rows; row < rows->rows + rows->count; row++) {
        RankedRow ranked = {row, 0};
        for (uint32_t event = 0; event < rows->event_count; event++) {
            uint64_t total = profile_event(report->profile, event)->total;
            double children = percent_of(row->children[event], total);
            double percent = MAX(percent_of(row->self[event], total), children * children_weight);
            if (children >= report->min_percent)
                ranked.weight = MAX(ranked.weight, percent * weights[event]);
        }
        if (ranked.weight > 0) g_array_append_val(ranking, ranked);
    }
    g_array_sort(ranking, compare_weights);
    return ranking;
}

static const Row *ranked_row(const GArray *ranking, guint index) {
    return g_array_index(ranking, RankedRow, index).row;
}

static void add_table(ReportData *report, const Rows *rows, const GArray *kept, uint32_t event) {
    json_t *self = json_array(), *children = json_array();
    uint64_t rest = 0;
    for (uint32_t i = 0; i < rows->count; i++) rest += rows->rows[i].self[event];
    for (guint i = 0; i < kept->len; i++) {
        const Row *row = ranked_row(kept, i);
        rest -= row->self[event];
        json_array_append_new(self, page_count(row->self[event]));
        json_array_append_new(children, page_count(row->children[event]));
    }
    g_autofree char *name = g_strdup_printf("table-%u", event);
    page_add_data(
        report->data, name,
        json_pack("{so so so}", "self", self, "children", children, "rest", page_count(rest)));
}

// Returns the summary's `rows`: [function, calls].
static json_t *add_tables(ReportData *report, const Rows *rows) {
    g_autoptr(GArray) kept = rank_rows(report, rows, 1);
    g_array_set_size(kept, MIN(kept->len, MIN(MAX_ROWS, MAX_TABLE_CELLS / rows->event_count)));
    for (uint32_t event = 0; event < rows->event_count; event++)
        add_table(report, rows, kept, event);
    json_t *array = json_array();
    for (guint i = 0; i < kept->len; i++) {
        const Row *row = ranked_row(kept, i);
        json_array_append_new(array, json_pack("[oo]", report_function(report, row->function),
                                               page_count(row->calls)));
    }
    return array;
}

static bool add_flames(ReportData *report, GError **error) {
    for (uint32_t event = 0; event < report->all.event_count; event++) {
        uint32_t frames = MIN(CHOSEN_FRAMES, OTHER_FRAMES / report->all.event_count);
        if (is_chosen(report, event))
            frames = MAX(frames, CHOSEN_FRAMES / report->chosen->event_count);
        if (!report_add_flame(report, event, frames, error)) return false;
    }
    return true;
}

static bool add_listings(ReportData *report, const Rows *rows, GError **error) {
    // People also click on wide frames that cost little themselves.
    g_autoptr(GArray) ranking = rank_rows(report, rows, 0.01);
    size_t end = report->data->len + MAX_LISTINGS_BYTES;
    for (guint i = 0; i < MIN(ranking->len, MAX_LISTINGS) && report->data->len < end; i++)
        if (!report_add_listing(report, ranked_row(ranking, i)->function, error)) return false;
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
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *names_json(const ReportData *report) {
    const Profile *profile = report->profile;
    json_t *names = json_object();
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        if (!report->is_named[id]) continue;
        const ProfileFunction *function = profile_function(profile, id);
        const char *object = path_base_name(profile_binary(profile, function->binary)->path);
        const char *file = path_base_name(profile_file(profile, function->file)->path);
        g_autofree char *key = g_strdup_printf("%u", id);
        json_object_set_new(names, key,
                            json_pack("[oooo]", page_text(function->name), page_text(object),
                                      page_text(file), page_count(function->line)));
    }
    return names;
}

static json_t *notes_json(const ReportData *report) {
    const Profile *profile = report->profile;
    json_t *notes = json_array();
    if (profile->warnings.incomplete)
        json_array_append_new(notes, json_string("Incomplete: " WARNINGS_INCOMPLETE "."));
    for (guint i = 0; i < warnings_count(&profile->warnings); i++)
        json_array_append_new(notes, page_text(warnings_at(&profile->warnings, i)));
    for (guint i = 0; i < profile->notes->len; i++)
        json_array_append_new(notes, page_text(profile->notes->pdata[i]));
    if (report->chosen->threads)
        json_array_append_new(notes, json_string("Only some threads were chosen. Totals and "
                                                 "shares are those of the whole profile."));
    if (report->chosen->functions)
        json_array_append_new(notes, json_string("Only some functions were chosen for the table "
                                                 "and the source. The flame graph has all."));
    return notes;
}

static void add_summary(ReportData *report, json_t *rows, uint32_t function_count) {
    const Profile *profile = report->profile;
    json_t *chosen = json_array();
    for (uint32_t i = 0; i < report->chosen->event_count; i++)
        json_array_append_new(chosen, json_integer(report->chosen->events[i]));
    json_t *summary =
        json_pack("{so so so so sb sb}", "command", page_text(profile->command), "source",
                  page_text(profile->count_source), "cpuModel", page_text(profile->cpu_model),
                  "recordedAt", page_text(profile->recorded_at), "hasCalls", profile->has_calls,
                  "hasPaths", profile->has_paths);
    json_object_update_new(summary, json_pack("{so so so so so so}", "notes", notes_json(report),
                                              "events", events_json(profile), "chosen", chosen,
                                              "functionCount", page_count(function_count), "rows",
                                              rows, "names", names_json(report)));
    page_add_data(report->data, "summary", summary);
}

GString *report_page_new(Profile *profile, const Selection *selection, double min_percent,
                         GError **error) {
    g_autoptr(GString) data = g_string_new(NULL);
    g_autofree bool *is_named = g_new0(bool, profile->functions.count);
    ReportData report = {profile, selection, *selection, min_percent, data, is_named};
    profile->is_for_sharing = true;
    report.all.event_count = profile->events.count;
    memcpy(report.all.events, profile_every_event(), profile->events.count * sizeof(uint32_t));

    // One pass over each table is far quicker than one for each event.
    if (!profile_load(profile, PROFILE_EVERYTHING, report.all.events, report.all.event_count,
                      error))
        return NULL;
    g_autoptr(Rows) rows = rows_new(profile, &report.all, KEY_SYMBOL, error);
    if (!rows || !add_flames(&report, error) || !add_listings(&report, rows, error) ||
        !report_add_findings(&report, error) || !report_add_objects(&report, error) ||
        !report_add_timeline(&report, error))
        return NULL;
    add_summary(&report, add_tables(&report, rows), rows->count);
    return page_new("report", *profile->command ? profile->command : profile->count_source, data);
}
