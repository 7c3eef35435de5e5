#include "view/html/report_timeline.h"

#include "analysis/interval_totals.h"
#include "analysis/time_ranges.h"

static json_t *event_json(ReportData *report, const IntervalTotals *totals, uint32_t event) {
    json_t *sums = json_array(), *functions = json_array(), *costs = json_array();
    for (uint32_t i = 0; i < timeline_interval_count(totals->timeline); i++) {
        const IntervalTotal *total = interval_total(totals, i, event);
        json_array_append_new(sums, page_count(total->total));
        json_array_append_new(functions, report_function(report, total->function));
        json_array_append_new(costs, page_count(total->function_cost));
    }
    return json_pack("{ss so so so}", "origin", origin_name(totals->origins[event]), "totals", sums,
                     "functions", functions, "costs", costs);
}

bool report_add_timeline(ReportData *report, GError **error) {
    Profile *profile = report->profile;
    if (!profile_load_timeline(profile, error)) return false;
    const ProfileTimeline *timeline = profile->timeline;
    if (!timeline || timeline_interval_count(timeline) < 2) return true;
    g_autofree IntervalTotals *totals = interval_totals_new(profile, &report->all, error);
    if (!totals) return false;
    json_t *bounds = json_array(), *times = json_array(), *ranges = json_array();
    for (uint32_t i = 0; i <= timeline_interval_count(timeline); i++) {
        g_autofree char *time = time_boundary_text(timeline, i);
        json_array_append_new(bounds, json_real(timeline_percent(timeline, i)));
        json_array_append_new(times, json_string(time));
        if (!i) continue;
        g_autofree char *range = time_range_text(timeline, i - 1, i);
        json_array_append_new(ranges, json_string(range));
    }
    json_t *events = json_array();
    for (uint32_t event = 0; event < totals->event_count; event++)
        json_array_append_new(events, event_json(report, totals, event));
    page_add_data(report->data, "timeline",
                  json_pack("{ss so so so so}", "axis", time_axis_words(timeline), "bounds", bounds,
                            "times", times, "ranges", ranges, "events", events));
    return true;
}
