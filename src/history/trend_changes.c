#include "history/trend_changes.h"

#include "history/judged_changes.h"
#include "history/toolchain.h"

#include <string.h>

// The values among which changes are sought: those of the successes. A commit that was measured
// with the old toolchain and the new one gives both, so that each move has only one cause.
typedef struct {
    double *values;
    guint *points;  // the index of each value's point
    bool *is_break; // the toolchain changed just before this value
    guint *breaks;  // if so, that break's index in the trend
    size_t count;
} TrendValues;

static void trend_values_clear(TrendValues *all) {
    g_free(all->values);
    g_free(all->points);
    g_free(all->is_break);
    g_free(all->breaks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TrendValues, trend_values_clear)

static void append_value(TrendValues *all, double value, guint point) {
    all->values[all->count] = value;
    all->points[all->count++] = point;
}

static const Point *point_before(const Trend *trend, const TrendValues *all, size_t index) {
    return trend_point(trend, all->points[index - 1]);
}

// It takes the reason.
static void add_break(Trend *trend, TrendValues *all, guint index, char *reason) {
    const Point *point = trend_point(trend, index);
    if (!isnan(point->value_with_old_toolchain))
        append_value(all, point->value_with_old_toolchain, index);
    all->is_break[all->count] = true;
    all->breaks[all->count] = trend->breaks->len;
    TrendBreak found = {.index = index,
                        .previous = point_before(trend, all, all->count)->commit,
                        .before = all->values[all->count - 1],
                        .after = point->value};
    found.reason = reason;
    g_array_append_val(trend->breaks, found);
}

static TrendValues list_values_and_breaks(Trend *trend) {
    size_t most = 2 * (size_t)trend->points->len;
    TrendValues all = {g_new0(double, most), g_new0(guint, most), g_new0(bool, most),
                       g_new0(guint, most), 0};
    for (guint i = 0; i < trend->points->len; i++) {
        const Point *point = trend_point(trend, i);
        if (point->status != RESULT_OK) continue;
        char *reason = all.count
                           ? toolchain_difference(point_before(trend, &all, all.count)->toolchain,
                                                  point->toolchain)
                           : NULL;
        if (reason) add_break(trend, &all, i, reason);
        append_value(&all, point->value, i);
    }
    return all;
}

static void add_change(Trend *trend, const TrendValues *all, Change levels) {
    bool is_drift = levels.kind == CHANGE_DRIFT;
    const Point *old = point_before(trend, all, is_drift ? levels.drift_start + 1 : levels.index);
    const Point *new = trend_point(trend, all->points[levels.index]);
    // The first of a commit's two values was measured just as the one before it.
    bool has_old_toolchain =
        levels.index + 1 < all->count && all->points[levels.index + 1] == all->points[levels.index];
    TrendChange change = {
        .levels = levels,
        .previous = old->commit,
        .seen =
            trend_point(trend, all->points[is_drift ? levels.drift_seen : levels.index])->commit,
        .is_worse = (levels.after > levels.before) == (trend->key.better == LOWER_IS_BETTER),
        .is_reconfigured = !has_old_toolchain && old->configuration != new->configuration,
    };
    change.levels.index = all->points[levels.index];
    g_array_append_val(trend->changes, change);
}

static GArray *find_levels(const Trend *trend, const TrendValues *all, double least_share) {
    ChangeSettings settings = {trend_is_repeatable(trend), least_share, all->is_break};
    if (!settings.is_repeatable || trend_newest(trend)->terms.scope == FIGURE_UNKNOWN)
        return changes_find(all->values, all->count, settings);
    const bool depends_on_threads = metric_depends_on_threads(trend->key.metric, trend->key.origin);
    g_autofree Figure *figures = g_new(Figure, all->count);
    for (size_t i = 0; i < all->count; i++)
        figures[i] =
            (Figure){all->values[i], trend_point(trend, all->points[i])->terms, depends_on_threads};
    return judged_changes_find(trend->key.origin, figures, all->count, settings);
}

void trend_find_changes(Trend *trend, double least_share) {
    g_auto(TrendValues) all = list_values_and_breaks(trend);
    g_autoptr(GArray) found = find_levels(trend, &all, least_share);
    for (guint i = 0; i < found->len; i++) {
        Change levels = g_array_index(found, Change, i);
        if (levels.kind != CHANGE_AT_BREAK) {
            add_change(trend, &all, levels);
            continue;
        }
        TrendBreak *moved = &g_array_index(trend->breaks, TrendBreak, all.breaks[levels.index]);
        moved->has_moved = true;
        moved->before = levels.before;
        moved->after = levels.after;
    }
}

void trend_note_new_revision(Trend *trend, const Trend *earlier) {
    const SeriesKey *old = &earlier->key, *new = &trend->key;
    if (!*old->model_revision || !*new->model_revision ||
        strcmp(old->model_revision, new->model_revision) == 0 ||
        strcmp(old->benchmark, new->benchmark) != 0 || strcmp(old->metric, new->metric) != 0 ||
        strcmp(old->machine, new->machine) != 0 || strcmp(old->cpu_model, new->cpu_model) != 0)
        return;
    const Point *first = trend_point(trend, 0);
    TrendBreak start = {
        .previous = MIN(trend_newest(earlier)->commit, first->commit),
        .before = NAN,
        .after = first->value,
        .reason = g_strdup_printf("the model's revision: %s → %s, which starts new series",
                                  old->model_revision, new->model_revision),
    };
    g_array_prepend_val(trend->breaks, start);
}
