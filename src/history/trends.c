#include "history/trends.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/suggest.h"
#include "history/go_failures.h"

#include <string.h>

Trend *trend_new(SeriesKey key, GArray *points, double least_share) {
    Trend *trend = g_new(Trend, 1);
    *trend = (Trend){key, points, g_array_new(false, false, sizeof(TrendChange)), false, 0};
    trend->is_failing = trend_newest(trend)->status != RESULT_OK;
    // Changes are sought among the successes alone.
    g_autofree double *values = g_new(double, points->len);
    g_autofree guint *point_indices = g_new(guint, points->len);
    size_t count = 0;
    for (guint i = 0; i < points->len; i++)
        if (trend_point(trend, i)->status == RESULT_OK) {
            values[count] = trend_point(trend, i)->value;
            point_indices[count++] = i;
        }
    ChangeSettings settings = {key.origin == ORIGIN_SIMULATED || key.origin == ORIGIN_ESTIMATED,
                               least_share};
    g_autoptr(GArray) found = changes_find(values, count, settings);
    for (guint i = 0; i < found->len; i++) {
        Change levels = g_array_index(found, Change, i);
        const Point *old = trend_point(trend, point_indices[levels.index - 1]);
        levels.index = point_indices[levels.index];
        TrendChange change = {
            .levels = levels,
            .previous = old->commit,
            .is_worse = (levels.after > levels.before) == (key.better == LOWER_IS_BETTER),
            .is_reconfigured =
                old->configuration != trend_point(trend, levels.index)->configuration,
        };
        g_array_append_val(trend->changes, change);
    }
    return trend;
}

static void trend_free(void *data) {
    Trend *trend = data;
    g_array_unref(trend->points);
    g_array_unref(trend->changes);
    g_free(trend);
}

static bool name_matches(const char *pattern, const char *name) {
    return strcmp(pattern, name) == 0 ||
           (strpbrk(pattern, "*?") && g_pattern_match_simple(pattern, name));
}

static bool any_matches(char *const *patterns, const char *name) {
    for (char *const *pattern = patterns; pattern && *pattern; pattern++)
        if (name_matches(*pattern, name)) return true;
    return !patterns || !*patterns;
}

// `field` is the offset of a text in SeriesKey. A series answers to its own name, which is number 0
// here, and to that of each of its spellings.
static const char *name_of(const StoredSeries *series, guint number, size_t field) {
    const SeriesKey *key =
        number ? &g_array_index(series->spellings, SeriesSpelling, number - 1).key : &series->key;
    return G_STRUCT_MEMBER(const char *, key, field);
}

static bool is_chosen(const StoredSeries *series, char *const *patterns, size_t field) {
    for (guint i = 0; i <= series->spellings->len; i++)
        if (any_matches(patterns, name_of(series, i, field))) return true;
    return false;
}

static bool check_names(const GArray *all, char *const *patterns, size_t field, const char *what,
                        GError **error) {
    g_autoptr(GHashTable) distinct = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < all->len; i++) {
        const StoredSeries *series = &g_array_index(all, StoredSeries, i);
        for (guint j = 0; j <= series->spellings->len; j++)
            g_hash_table_add(distinct, (void *)name_of(series, j, field));
    }
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(distinct, NULL);
    for (char *const *pattern = patterns; pattern && *pattern; pattern++) {
        const char **name = names;
        while (*name && !name_matches(*pattern, *name)) name++;
        if (*name) continue;
        g_autofree char *hint = suggest_names(*pattern, names);
        return error_set(error, ERROR_BAD_INPUT, "the history has no %s '%s'%s", what, *pattern,
                         *hint ? hint
                               : "; 'misscope history show' lists them, and * stands for any text");
    }
    return true;
}

// The oldest of the last `count` commits that any series has.
static uint32_t first_kept_commit(const Trends *trends, guint count) {
    g_autofree bool *is_used = g_new0(bool, trends->commits->len);
    for (guint i = 0; i < trends->series->len; i++) {
        const Trend *trend = trends->series->pdata[i];
        for (guint j = 0; j < trend->points->len; j++)
            is_used[trend_point(trend, j)->commit] = true;
    }
    uint32_t first = trends->commits->len;
    while (first > 0 && count > 0) count -= is_used[--first];
    return first;
}

static void drop_before(Trend *trend, uint32_t commit) {
    guint points = 0, changes = 0;
    while (points < trend->points->len && trend_point(trend, points)->commit < commit) points++;
    while (changes < trend->changes->len && trend_change(trend, changes)->levels.index < points)
        changes++;
    if (points) g_array_remove_range(trend->points, 0, points);
    if (changes) g_array_remove_range(trend->changes, 0, changes);
    for (guint i = 0; i < trend->changes->len; i++)
        g_array_index(trend->changes, TrendChange, i).levels.index -= points;
}

static void keep_last(Trends *trends, guint count) {
    uint32_t first = first_kept_commit(trends, count);
    for (guint i = trends->series->len; i-- > 0;) {
        Trend *trend = trends->series->pdata[i];
        drop_before(trend, first);
        if (!trend->points->len) g_ptr_array_remove_index(trends->series, i);
    }
}

// It looks at every series, also those that were not chosen.
static GoSuccesses *load_go_successes(History *history, const CommitOrder *order, const GArray *all,
                                      GError **error) {
    g_autoptr(GoSuccesses) successes = go_successes_new();
    for (guint i = 0; i < all->len; i++) {
        const StoredSeries *series = &g_array_index(all, StoredSeries, i);
        g_autoptr(GArray) points = history_points(history, order, series, error);
        if (!points) return NULL;
        guint end = points->len;
        while (end > 0 && g_array_index(points, Point, end - 1).status != RESULT_OK) end--;
        if (end)
            go_successes_add(successes, &series->key, g_array_index(points, Point, end - 1).commit);
    }
    return g_steal_pointer(&successes);
}

// A parent benchmark or a package has no values of its own, so its failure stays the newest point
// of its series for ever. It stops counting as failing once something within it has passed.
static bool clear_go_failures(Trends *trends, History *history, const CommitOrder *order,
                              const GArray *all, GError **error) {
    g_autoptr(GoSuccesses) successes = NULL;
    for (guint i = 0; i < trends->series->len; i++) {
        Trend *trend = trends->series->pdata[i];
        if (!trend->is_failing || !go_is_failure_series(&trend->key)) continue;
        if (!successes && !(successes = load_go_successes(history, order, all, error)))
            return false;
        trend->is_failing =
            !go_successes_clear_failure(successes, &trend->key, trend_newest(trend)->commit);
    }
    return true;
}

Trends *trends_load(History *history, const TrendChoice *choice, GError **error) {
    char *machines[] = {(char *)choice->machine, NULL};
    g_autoptr(GArray) all = history_series(history, error);
    g_autoptr(CommitOrder) order = all ? commit_order_load(history, error) : NULL;
    if (!order ||
        !check_names(all, choice->benchmarks, offsetof(SeriesKey, benchmark), "benchmark", error) ||
        !check_names(all, choice->metrics, offsetof(SeriesKey, metric), "metric", error) ||
        !check_names(all, machines, offsetof(SeriesKey, machine), "machine", error))
        return NULL;
    g_autoptr(Trends) trends = g_new(Trends, 1);
    *trends = (Trends){g_array_ref(order->list), g_ptr_array_new_with_free_func(trend_free),
                       g_ptr_array_new_with_free_func(trend_free)};
    for (guint i = 0; i < all->len; i++) {
        const StoredSeries *series = &g_array_index(all, StoredSeries, i);
        if (!is_chosen(series, choice->benchmarks, offsetof(SeriesKey, benchmark)) ||
            !is_chosen(series, choice->metrics, offsetof(SeriesKey, metric)) ||
            !is_chosen(series, machines, offsetof(SeriesKey, machine)))
            continue;
        g_autoptr(GArray) points = history_points(history, order, series, error);
        if (!points) return NULL;
        if (points->len)
            g_ptr_array_add(trends->series,
                            trend_new(series->key, g_steal_pointer(&points), choice->least_share));
    }
    if (!clear_go_failures(trends, history, order, all, error)) return NULL;
    if (choice->last_count) keep_last(trends, choice->last_count);
    return g_steal_pointer(&trends);
}

void trends_free(Trends *trends) {
    g_array_unref(trends->commits);
    g_ptr_array_unref(trends->series);
    g_ptr_array_unref(trends->means);
    g_free(trends);
}

bool trends_have_regression(const Trends *trends) {
    for (guint i = 0; i < trends->series->len; i++) {
        const Trend *trend = trends->series->pdata[i];
        if (trend->is_failing) return true;
        for (guint j = 0; j < trend->changes->len; j++)
            if (trend_change(trend, j)->is_worse) return true;
    }
    return false;
}

static int compare_commits(const void *a, const void *b) {
    return COMPARE(((const ListedChange *)a)->commit, ((const ListedChange *)b)->commit);
}

GArray *trends_list_changes(const Trends *trends) {
    GArray *list = g_array_new(false, false, sizeof(ListedChange));
    for (guint i = 0; i < trends->series->len; i++) {
        const Trend *trend = trends->series->pdata[i];
        for (guint j = 0; j < trend->changes->len; j++) {
            const TrendChange *change = trend_change(trend, j);
            ListedChange listed = {i, trend, change,
                                   trend_point(trend, change->levels.index)->commit};
            g_array_append_val(list, listed);
        }
    }
    g_array_sort(list, compare_commits); // it is stable
    return list;
}
