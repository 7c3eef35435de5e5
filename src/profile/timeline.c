#include "profile/timeline.h"

#include "base/numbers.h"

const char *const timeline_axis_names[AXIS_COUNT] = {"estimated-time", "instructions",
                                                     "sample-time"};

ProfileTimeline *profile_timeline_new(TimelineAxis axis, uint64_t units_per_second) {
    ProfileTimeline timeline = {axis, units_per_second,
                                .links = g_array_new(false, false, sizeof(TimelineLink)),
                                .terms = g_array_new(false, false, sizeof(TimelineTerm))};
    return g_memdup2(&timeline, sizeof timeline);
}

void profile_timeline_free(ProfileTimeline *timeline) {
    interval_log_clear(&timeline->log);
    g_array_unref(timeline->links);
    g_array_unref(timeline->terms);
    g_free(timeline);
}

void timeline_link(ProfileTimeline *timeline, TimelineLink link) {
    g_assert(link.series < timeline->series_count && link.source < TIMELINE_SOURCES);
    GArray *links = timeline->links;
    TimelineLink *last = links->len ? &g_array_index(links, TimelineLink, links->len - 1) : NULL;
    if (last && last->table == link.table && last->series == link.series &&
        last->source == link.source && last->share == link.share &&
        last->first_row + last->row_count == link.first_row)
        last->row_count += link.row_count;
    else
        g_array_append_val(links, link);
}

void timeline_fit(ProfileTimeline *timeline) {
    enum { BUDGET_BYTES = 2 << 20 }; // which compress to about half
    while (interval_log_is_over_budget(&timeline->log, BUDGET_BYTES))
        interval_log_coarsen(&timeline->log, timeline->log.shift + 1);
}

void timeline_scale_column(ProfileTimeline *timeline, uint32_t column, double factor) {
    for (guint i = 0; i < timeline->terms->len; i++) {
        TimelineTerm *term = &g_array_index(timeline->terms, TimelineTerm, i);
        if (term->column == column) term->factor *= factor;
    }
}

double timeline_percent(const ProfileTimeline *timeline, uint32_t interval) {
    const uint64_t start = timeline_boundary(timeline, 0);
    return percent_of(timeline_boundary(timeline, interval) - start, timeline->end - start);
}

double timeline_time(const ProfileTimeline *timeline, uint32_t interval) {
    return (double)timeline_boundary(timeline, interval) /
           (double)MAX(timeline->units_per_second, 1);
}
