#include "view/text/profile_timeline.h"

#include "base/text.h"
#include "profile/shown_names.h"
#include "view/text/profile_text.h"

enum { BAR_WIDTH = 16 };

// Intervals differ in length, so a bar shows how densely the first event happened.
static double density(const IntervalTotals *totals, uint32_t interval) {
    const ProfileTimeline *timeline = totals->timeline;
    return (double)interval_total(totals, interval, 0)->total /
           (double)(timeline_boundary(timeline, interval + 1) -
                    timeline_boundary(timeline, interval));
}

// One sample in a very short interval would dwarf all the others, so those set no scale.
static double greatest_density(const IntervalTotals *totals) {
    const ProfileTimeline *timeline = totals->timeline;
    const uint32_t count = timeline_interval_count(timeline);
    double greatest = 0;
    for (uint32_t i = 0; i < count; i++)
        if (timeline_percent(timeline, i + 1) - timeline_percent(timeline, i) >= 50.0 / count)
            greatest = MAX(greatest, density(totals, i));
    return greatest;
}

static void add_titles(const ProfileView *view, Grid *grid) {
    const char *dim = view->palette->dim;
    grid_left(grid, dim, "# --time");
    grid_right(grid, dim, "Start");
    for (uint32_t i = 0; i < view->selection->event_count; i++) {
        grid_right(grid, dim, "%s", profile_event(view->profile, view->selection->events[i])->name);
        if (!i) grid_left(grid, dim, "Rate");
    }
    grid_right(grid, dim, "Share");
    grid_left(grid, dim, "Heaviest function");
    grid_end_line(grid);
}

static void add_interval(const ProfileView *view, const IntervalTotals *totals, uint32_t interval,
                         double full_density, Grid *grid) {
    g_autofree char *range = time_range_text(totals->timeline, interval, interval + 1);
    g_autofree char *start = time_boundary_text(totals->timeline, interval);
    g_autoptr(GString) bar = g_string_new(NULL);
    for (int i = 0; i < BAR_WIDTH; i++)
        if (density(totals, interval) * BAR_WIDTH > (i + 0.5) * full_density)
            g_string_append(bar, view->is_unicode ? "▆" : "=");
    grid_left(grid, "", "  %s", range);
    grid_right(grid, "", "%s", start);
    for (uint32_t i = 0; i < totals->event_count; i++) {
        grid_right(grid, "", "%s", text_thousands(interval_total(totals, interval, i)->total).text);
        if (!i) grid_left(grid, view->palette->dim, "%s", bar->str);
    }
    const IntervalTotal *first = interval_total(totals, interval, 0);
    if (first->total) {
        grid_right(grid, "", "%.0f%%", percent_of(first->function_cost, first->total));
        grid_left(grid, "", "%s", profile_shown_name(view->profile, first->function));
    }
    grid_end_line(grid);
}

static void note_estimates(const ProfileView *view, const IntervalTotals *totals) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t i = 0; i < totals->event_count; i++) {
        const ProfileEvent *event = profile_event(view->profile, view->selection->events[i]);
        if (totals->origins[i] != event->origin)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", event->name);
    }
    if (names->len) profile_text_comment(view, "By interval, these are estimated: %s", names->str);
}

void profile_text_timeline(const ProfileView *view, const IntervalTotals *totals,
                           const IntervalSet *shown) {
    profile_text_heading(view);
    profile_text_comment(view, "Axis:    %s", time_axis_words(totals->timeline));
    note_estimates(view, totals);
    g_string_append(view->out, "#\n");
    g_autoptr(Grid) grid = grid_new(view->palette);
    add_titles(view, grid);
    const double full_density = greatest_density(totals);
    for (uint32_t i = 0; i < timeline_interval_count(totals->timeline); i++)
        if (shown->has[i]) add_interval(view, totals, i, full_density, grid);
    grid_print(grid, view->out);
}
