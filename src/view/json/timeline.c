#include "view/json/timeline.h"

#include "base/json.h"
#include "view/json/profile.h"

static json_t *boundary_json(const ProfileTimeline *timeline, uint32_t interval) {
    return timeline->units_per_second ? json_real(timeline_time(timeline, interval))
                                      : json_count(timeline_boundary(timeline, interval));
}

static json_t *total_json(const Profile *profile, const IntervalTotal *total, Origin origin) {
    const char *symbol = profile_function(profile, total->function)->name;
    return json_pack("{so ss so so}", "total", json_count(total->total), "source",
                     origin_name(origin), "symbol", total->total ? json_text(symbol) : json_null(),
                     "self", json_count(total->function_cost));
}

static json_t *interval_json(const ProfileView *view, const IntervalTotals *totals,
                             uint32_t interval) {
    json_t *events = json_object();
    for (uint32_t i = 0; i < totals->event_count; i++) {
        const ProfileEvent *event = profile_event(view->profile, view->selection->events[i]);
        g_autofree char *name = g_utf8_make_valid(event->name, -1);
        json_object_set_new(
            events, name,
            total_json(view->profile, interval_total(totals, interval, i), totals->origins[i]));
    }
    g_autofree char *range = time_range_text(totals->timeline, interval, interval + 1);
    return json_pack("{ss so so so}", "time", range, "start",
                     boundary_json(totals->timeline, interval), "stop",
                     boundary_json(totals->timeline, interval + 1), "events", events);
}

json_t *timeline_json(const ProfileView *view, const IntervalTotals *totals,
                      const IntervalSet *shown) {
    json_t *document = profile_json_heading(view), *intervals = json_array();
    for (uint32_t i = 0; i < timeline_interval_count(totals->timeline); i++)
        if (shown->has[i]) json_array_append_new(intervals, interval_json(view, totals, i));
    json_object_set_new(document, "axis", json_string(timeline_axis_names[totals->timeline->axis]));
    json_object_set_new(document, "intervals", intervals);
    return document;
}
