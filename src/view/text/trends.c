
#include "view/text/trends.h"

#include "base/summaries.h"
#include "view/common/trend_chart.h"
#include "view/common/trend_words.h"
#include "view/text/chart.h"
#include "view/text/grid.h"

#include <math.h>
#include <string.h>

enum {
    MOST_CHARTS = 4,
    CHART_ROWS = 11,
    CHART_MARGINS = 20,
    SPARK_COLUMNS = 24,
    LONGEST_NAME = 100
};

static Grid *table_new(const Palette *colour) {
    Grid *grid = grid_new(colour);
    grid_allow_width(grid, LONGEST_NAME);
    return grid;
}

static bool has_many_places(const Trends *trends) {
    const char *revision = "";
    for (guint i = 0; i < trends->series->len; i++) {
        const Trend *first = trends->series->pdata[0], *other = trends->series->pdata[i];
        if (strcmp(first->key.machine, other->key.machine) != 0 ||
            strcmp(first->key.cpu_model, other->key.cpu_model) != 0)
            return true;
        if (!*other->key.model_revision) continue;
        if (*revision && strcmp(revision, other->key.model_revision) != 0) return true;
        revision = other->key.model_revision;
    }
    return false;
}

static void add_value(Grid *grid, const Trend *trend, double value) {
    g_autofree char *text = trend_value_text(trend->key.unit, value);
    grid_right(grid, "", "%s", text);
}

static void add_share(Grid *grid, const TrendChange *change, const Palette *colour) {
    grid_right(grid, change->is_worse ? colour->red : colour->green, "%s %-6s",
               trend_change_text(change->levels.before, change->levels.after).text,
               trend_change_word(change));
}

static void add_origin(Grid *grid, const Trend *trend, bool with_machine, const char *remark,
                       const Palette *colour) {
    g_autofree char *machine = with_machine ? series_machine_text(&trend->key) : g_strdup("");
    grid_left(grid, colour->dim, "%s%s%s%s",
              figure_origin_name(trend->key.origin, &trend_newest(trend)->terms),
              *machine ? " on " : "", machine, remark);
}

static void print_commit(GString *out, const Commit *commit, const Palette *colour) {
    g_autofree char *name = commit_short_name(commit);
    g_autofree char *hash = text_printable(name), *subject = text_printable(commit->subject);
    g_string_append_printf(out, "%s%s%s  %s%s%s\n", colour->yellow, hash, colour->reset,
                           commit_day(commit).text, *subject ? "  " : "", subject);
}

// If commits were skipped, any of them may be the cause.
static char *change_remark(const Trends *trends, const ListedChange *listed) {
    const Commit *old = trends_commit(trends, listed->change->previous);
    g_autofree char *name = commit_short_name(old);
    if (change_is_gradual(listed->change)) {
        g_autofree char *last = commit_short_name(trends_commit(trends, listed->commit));
        return g_strconcat("; from ", name, " to ", last, NULL);
    }
    bool has_gap = old->depth > 0 && trends_commit(trends, listed->commit)->depth - 1 > old->depth;
    return g_strconcat(listed->change->is_reconfigured ? "; its configuration changed here" : "",
                       has_gap ? "; somewhere since " : NULL, name, NULL);
}

static void add_change_row(Grid *grid, const Trends *trends, const ListedChange *listed,
                           bool with_machine, const Palette *colour) {
    const Trend *trend = listed->trend;
    g_autofree char *remark = change_remark(trends, listed);
    grid_left(grid, "", "  %s", trend->key.benchmark);
    grid_left(grid, "", "%s", trend->key.metric);
    add_value(grid, trend, listed->change->levels.before);
    grid_left(grid, colour->dim, "→");
    add_value(grid, trend, listed->change->levels.after);
    add_share(grid, listed->change, colour);
    add_origin(grid, trend, with_machine, remark, colour);
    grid_end_line(grid);
}

// One table of the steps, with each commit's line above its rows.
static void print_change_list(GString *out, const Trends *trends, const GArray *list,
                              const Palette *colour) {
    const ListedChange *changes = (const ListedChange *)list->data;
    bool with_machine = has_many_places(trends);
    g_autoptr(Grid) grid = table_new(colour);
    for (guint i = 0; i < list->len; i++)
        if (!change_is_gradual(changes[i].change))
            add_change_row(grid, trends, &changes[i], with_machine, colour);
    grid_clear_keeping_widths(grid);
    uint32_t printed = COMMIT_NOT_LISTED;
    for (guint i = 0; i < list->len; i++) {
        if (change_is_gradual(changes[i].change)) continue;
        if (changes[i].commit != printed)
            print_commit(out, trends_commit(trends, changes[i].commit), colour);
        printed = changes[i].commit;
        add_change_row(grid, trends, &changes[i], with_machine, colour);
        grid_print(grid, out);
        grid_clear(grid);
    }
}

static void print_drifts(GString *out, const Trends *trends, const GArray *list,
                         const Palette *colour) {
    bool with_machine = has_many_places(trends), has_any = false;
    g_autoptr(Grid) grid = table_new(colour);
    for (guint i = 0; i < list->len; i++) {
        const ListedChange *listed = &g_array_index(list, ListedChange, i);
        if (!change_is_gradual(listed->change)) continue;
        add_change_row(grid, trends, listed, with_machine, colour);
        has_any = true;
    }
    if (has_any)
        g_string_append_printf(out, "%sGradual drift, for which no single commit is to blame:\n",
                               out->len ? "\n" : "");
    grid_print(grid, out);
}

static void add_break_row(Grid *grid, const ListedBreak *listed, bool with_machine,
                          const Palette *colour) {
    const Trend *trend = listed->trend;
    grid_left(grid, "", "    %s", trend->key.benchmark);
    grid_left(grid, "", "%s", trend->key.metric);
    add_value(grid, trend, listed->found->before);
    grid_left(grid, colour->dim, "→");
    add_value(grid, trend, listed->found->after);
    grid_right(grid, "", "%s", trend_change_text(listed->found->before, listed->found->after).text);
    add_origin(grid, trend, with_machine, "", colour);
    grid_end_line(grid);
}

// Each break once, with the series that moved at it.
static void print_breaks(GString *out, const Trends *trends, const Palette *colour) {
    g_autoptr(GArray) list = trends_list_breaks(trends);
    const ListedBreak *breaks = (const ListedBreak *)list->data;
    bool with_machine = has_many_places(trends);
    if (list->len)
        g_string_append(out, "\nThe compiler, libraries or model changed. No commit is blamed for "
                             "what moved there:\n");
    for (guint first = 0, end = 0; first < list->len; first = end) {
        g_autofree char *words = trend_break_text(trends, breaks[first].trend, breaks[first].found);
        g_autofree char *line = text_printable(words);
        g_string_append_printf(out, "  %s\n", line);
        g_autoptr(Grid) grid = table_new(colour);
        for (; end < list->len && listed_breaks_are_one(&breaks[first], &breaks[end]); end++)
            if (breaks[end].found->has_moved)
                add_break_row(grid, &breaks[end], with_machine, colour);
        grid_print(grid, out);
    }
}

// Each is listed once, though it has a series for each metric.
static void print_vanished(GString *out, const Trends *trends, const Palette *colour) {
    g_autoptr(Grid) grid = table_new(colour);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < trends->series->len; i++) {
        const Trend *trend = trends->series->pdata[i];
        if (!trend->has_vanished || !g_hash_table_add(listed, (void *)trend->key.benchmark))
            continue;
        if (g_hash_table_size(listed) == 1)
            g_string_append(out, "\nParts that have vanished, and their last commit:\n");
        g_autofree char *name =
            commit_short_name(trends_commit(trends, trend_newest(trend)->commit));
        grid_left(grid, "", "  %s", trend->key.benchmark);
        grid_left(grid, colour->yellow, "%s", name);
        grid_end_line(grid);
    }
    grid_print(grid, out);
}

static void print_failing(GString *out, const Trends *trends, const Palette *colour) {
    g_autoptr(Grid) grid = table_new(colour);
    const char *title = "\nFailing at their newest commit:\n";
    for (guint i = 0; i < trends->series->len; i++) {
        const Trend *trend = trends->series->pdata[i];
        const Point *point = trend_newest(trend);
        if (!trend->is_failing) continue;
        g_autofree char *name = commit_short_name(trends_commit(trends, point->commit));
        g_string_append(out, title);
        title = "";
        grid_left(grid, "", "  %s", trend->key.benchmark);
        grid_left(grid, "", "%s", trend->key.metric);
        grid_left(grid, colour->yellow, "%s", name);
        grid_left(grid, colour->red, "%s%s%.*s", result_status_name(point->status),
                  *point->message ? ": " : "", (int)strcspn(point->message, "\n"), point->message);
        grid_end_line(grid);
    }
    grid_print(grid, out);
}

void trends_print_changes(GString *out, const Trends *trends, const Palette *colour) {
    g_autoptr(GArray) list = trends_list_changes(trends);
    guint worse = 0;
    for (guint i = 0; i < list->len; i++)
        worse += g_array_index(list, ListedChange, i).change->is_worse;
    print_change_list(out, trends, list, colour);
    print_drifts(out, trends, list, colour);
    if (list->len)
        g_string_append_printf(out, "\n%u worse and %u better, in %u series.\n", worse,
                               list->len - worse, trends->series->len);
    else
        g_string_append_printf(out, "No change in %u series.\n", trends->series->len);
    print_breaks(out, trends, colour);
    print_vanished(out, trends, colour);
    print_failing(out, trends, colour);
}

// The median of a range of points, or NAN if all of them failed.
static double level_of(const Trend *trend, size_t first, size_t end) {
    g_autofree double *values = g_new(double, end - first);
    size_t count = 0;
    for (size_t i = first; i < end; i++)
        if (trend_point(trend, i)->status == RESULT_OK)
            values[count++] = trend_point(trend, i)->value;
    return count ? summary_median(values, count) : NAN;
}

static void add_sparkline(Grid *grid, const Trend *trend, const Palette *colour) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t count = trend->points->len, columns = MIN(count, SPARK_COLUMNS);
    double levels[SPARK_COLUMNS], least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < columns; i++) {
        levels[i] = level_of(trend, i * count / columns, (i + 1) * count / columns);
        least = fmin(least, levels[i]);
        most = fmax(most, levels[i]);
    }
    double height = fmax(most - least, fabs(least) * TREND_LEAST_SPAN);
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < columns; i++) {
        double share = fmin(fmax((levels[i] - least) / height, 0), 1);
        g_string_append(line, isnan(levels[i]) ? "x" : bars[lround(share * 7)]);
    }
    grid_left(grid, colour->cyan, "%s", line->str);
}

static void add_change_and_commit(Grid *grid, const Trends *trends, const Trend *trend,
                                  const TrendChange *change, const Palette *colour) {
    bool is_gradual = change_is_gradual(change);
    uint32_t commit =
        is_gradual ? change->previous : trend_point(trend, change->levels.index)->commit;
    g_autofree char *name = commit_short_name(trends_commit(trends, commit));
    add_share(grid, change, colour);
    grid_left(grid, colour->yellow, "%s%s", is_gradual ? "since " : "", name);
}

static void add_trend_row(Grid *grid, const Trends *trends, const Trend *trend, bool with_machine,
                          const Palette *colour) {
    if (trend->member_count)
        grid_left(grid, colour->bold, "%s of %u", trend->key.benchmark, trend->member_count);
    else
        grid_left(grid, "", "%s", trend->key.benchmark);
    grid_left(grid, "", "%s", trend->key.metric);
    grid_right(grid, "", "%u", trend->points->len);
    add_sparkline(grid, trend, colour);
    if (trend_newest(trend)->status == RESULT_OK)
        add_value(grid, trend, trend_newest(trend)->value);
    else if (trend->is_failing)
        grid_right(grid, colour->red, "%s", result_status_name(trend_newest(trend)->status));
    else
        grid_right(grid, colour->dim, "%s", TREND_CLEARED_TEXT);
    if (trend->member_count) {
        TrendChange overall = trend_overall_change(trend);
        add_change_and_commit(grid, trends, trend, &overall, colour);
    } else if (trend->changes->len) {
        add_change_and_commit(grid, trends, trend, trend_change(trend, trend->changes->len - 1),
                              colour);
    } else {
        grid_skip(grid, 2);
    }
    add_origin(grid, trend, with_machine, "", colour);
    grid_end_line(grid);
}

static void print_table(GString *out, const Trends *trends, const Palette *colour) {
    static const struct {
        const char *title;
        bool is_right;
    } columns[] = {{"benchmark", false}, {"metric", false}, {"commits", true},
                   {"trend", false},     {"newest", true},  {"last change", false},
                   {"at", false},        {"origin", false}};
    bool with_machine = has_many_places(trends);
    g_autoptr(Grid) grid = table_new(colour);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        (columns[i].is_right ? grid_right : grid_left)(grid, colour->bold, "%s", columns[i].title);
    grid_end_line(grid);
    for (guint i = 0; i < trends->series->len; i++)
        add_trend_row(grid, trends, trends->series->pdata[i], with_machine, colour);
    for (guint i = 0; i < trends->means->len; i++)
        add_trend_row(grid, trends, trends->means->pdata[i], with_machine, colour);
    grid_print(grid, out);
}

static void print_charts(GString *out, const Trends *trends, int columns, const Palette *colour) {
    g_autoptr(TrendCharts) charts = trend_charts_new(trends);
    for (guint i = 0; i < trends->series->len; i++) {
        const Trend *trend = trends->series->pdata[i];
        if (trend->points->len < 2) continue;
        g_autofree char *machine = series_machine_text(&trend->key);
        g_autofree char *words = g_strconcat(trend->key.benchmark, ": ", trend->key.metric,
                                             *machine ? " on " : "", machine, NULL);
        g_autofree char *title = text_printable(words);
        g_string_append_printf(out, "%s%s%s\n", colour->bold, title, colour->reset);
        chart_print(out, trend_chart(charts, trend), MAX(columns - CHART_MARGINS, 20), CHART_ROWS,
                    colour);
        g_string_append_c(out, '\n');
    }
}

void trends_print(GString *out, const Trends *trends, int columns, const Palette *colour) {
    if (!trends->series->len) {
        g_string_append(out, "There are no results to show.\n");
        return;
    }
    if (trends->series->len <= MOST_CHARTS) print_charts(out, trends, columns, colour);
    print_table(out, trends, colour);
    print_breaks(out, trends, colour);
    if (trends->series->len > MOST_CHARTS)
        g_string_append_printf(out,
                               "\n%s'misscope history show BENCHMARK -e METRIC' draws a chart.%s\n",
                               colour->dim, colour->reset);
}
