#include "history/trends.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/suggest.h"
#include "history/go_failures.h"
#include "history/later_successes.h"
#include "history/trend_changes.h"
#include "history/trend_verdicts.h"
#include "history/vanished_parts.h"

#include <string.h>

static void break_clear(void *found) {
    g_free(((TrendBreak *)found)->reason);
}

Trend *trend_new(SeriesKey key, GArray *points, double least_share) {
    Trend *trend = g_new(Trend, 1);
    *trend = (Trend){key, points, g_array_new(false, false, sizeof(TrendChange)),
                     .breaks = g_array_new(false, false, sizeof(TrendBreak))};
    g_array_set_clear_func(trend->breaks, break_clear);
    trend->is_failing = trend_newest(trend)->status != RESULT_OK;
    trend_find_changes(trend, least_share);
    return trend;
}

static void trend_free(void *data) {
    Trend *trend = data;
    g_array_unref(trend->points);
    g_array_unref(trend->changes);
    g_array_unref(trend->breaks);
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

// A benchmark's name also stands for its parts.
static bool is_part_of(const StoredSeries *series, const char *name, size_t field) {
    const char *own = series->key.benchmark;
    return field == offsetof(SeriesKey, benchmark) && series_may_be_part(&series->key) &&
           g_str_has_prefix(own, name) && own[strlen(name)] == '/';
}

static bool has_part_of(const GArray *all, const char *name, size_t field) {
    for (guint i = 0; i < all->len; i++)
        if (is_part_of(&g_array_index(all, StoredSeries, i), name, field)) return true;
    return false;
}

static bool is_chosen(const StoredSeries *series, char *const *patterns, size_t field) {
    for (guint i = 0; i <= series->spellings->len; i++)
        if (any_matches(patterns, name_of(series, i, field))) return true;
    for (char *const *pattern = patterns; *pattern; pattern++)
        if (is_part_of(series, *pattern, field)) return true;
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
        if (*name || has_part_of(all, *pattern, field)) continue;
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
    guint points = 0;
    while (points < trend->points->len && trend_point(trend, points)->commit < commit) points++;
    if (points) g_array_remove_range(trend->points, 0, points);
    guint kept = 0, breaks = 0;
    for (guint i = 0; i < trend->changes->len; i++) {
        TrendChange change = *trend_change(trend, i);
        if (change.seen < commit) continue;
        change.levels.index -= points;
        g_array_index(trend->changes, TrendChange, kept++) = change;
    }
    g_array_set_size(trend->changes, kept);
    while (breaks < trend->breaks->len && trend_break(trend, breaks)->index < points) breaks++;
    if (breaks) g_array_remove_range(trend->breaks, 0, breaks);
    for (guint i = 0; i < trend->breaks->len; i++)
        g_array_index(trend->breaks, TrendBreak, i).index -= points;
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
static bool load_successes(History *history, const CommitOrder *order, const GArray *all,
                           GoSuccesses *of_go, GHashTable *of_bench, GError **error) {
    for (guint i = 0; i < all->len; i++) {
        const StoredSeries *series = &g_array_index(all, StoredSeries, i);
        g_autoptr(GArray) points = history_points(history, order, series, error);
        if (!points) return false;
        guint end = points->len;
        while (end > 0 && g_array_index(points, Point, end - 1).status != RESULT_OK) end--;
        if (!end) continue;
        const Point *success = &g_array_index(points, Point, end - 1);
        go_successes_add(of_go, &series->key, success->commit);
        later_successes_add(of_bench, &series->key, success);
    }
    return true;
}

// A failure can stay the newest point of its series for ever, as that of a Go package does, which
// has no values of its own. It stops counting once something has passed in its place.
static bool clear_old_failures(Trends *trends, History *history, const CommitOrder *order,
                               const GArray *all, GError **error) {
    g_autoptr(GoSuccesses) of_go = go_successes_new();
    g_autoptr(GHashTable) of_bench = later_successes_new();
    bool is_loaded = false;
    for (guint i = 0; i < trends->series->len; i++) {
        Trend *trend = trends->series->pdata[i];
        if (!trend->is_failing) continue;
        if (!is_loaded && !load_successes(history, order, all, of_go, of_bench, error))
            return false;
        is_loaded = true;
        trend->is_failing =
            go_is_failure_series(&trend->key)
                ? !go_successes_clear_failure(of_go, &trend->key, trend_newest(trend)->commit)
                : !later_successes_clear_failure(of_bench, &trend->key, trend_newest(trend));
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
        double least_share = trend_settle_terms(&series->key, points, choice->least_share);
        if (points->len)
            g_ptr_array_add(trends->series,
                            trend_new(series->key, g_steal_pointer(&points), least_share));
    }
    for (guint i = 1; i < trends->series->len; i++)
        trend_note_new_revision(trends->series->pdata[i], trends->series->pdata[i - 1]);
    if (!clear_old_failures(trends, history, order, all, error)) return NULL;
    trends_mark_vanished_parts(trends);
    if (!choice->metrics || !*choice->metrics) trends_let_time_decide(trends);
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

static int compare_breaks(const void *left, const void *right) {
    const ListedBreak *a = left, *b = right;
    if (a->commit != b->commit) return COMPARE(a->commit, b->commit);
    if (a->found->previous != b->found->previous)
        return COMPARE(a->found->previous, b->found->previous);
    return strcmp(a->found->reason, b->found->reason);
}

GArray *trends_list_breaks(const Trends *trends) {
    GArray *list = g_array_new(false, false, sizeof(ListedBreak));
    for (guint i = 0; i < trends->series->len; i++) {
        const Trend *trend = trends->series->pdata[i];
        for (guint j = 0; j < trend->breaks->len; j++) {
            const TrendBreak *found = trend_break(trend, j);
            g_array_append_val(
                list, ((ListedBreak){trend, found, trend_point(trend, found->index)->commit}));
        }
    }
    g_array_sort(list, compare_breaks);
    return list;
}

bool listed_breaks_are_one(const ListedBreak *a, const ListedBreak *b) {
    return compare_breaks(a, b) == 0;
}

TrendChange trend_overall_change(const Trend *mean) {
    g_assert(mean->member_count);
    const Point *first = trend_point(mean, 0), *last = trend_newest(mean);
    return (TrendChange){
        .levels = {mean->points->len - 1, first->value, last->value, .kind = CHANGE_DRIFT},
        .previous = first->commit,
        .seen = last->commit,
        .is_worse = last->value != first->value &&
                    (last->value > first->value) == (mean->key.better == LOWER_IS_BETTER),
    };
}
