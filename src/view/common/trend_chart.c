#include "view/common/trend_chart.h"

#include "view/common/trend_words.h"

#include <math.h>
#include <string.h>

struct TrendCharts {
    const Trends *trends;
    GPtrArray *days, *hashes; // of every commit, for the x axis
    GArray *x, *y, *markers;
    GStringChunk *labels;
    ChartSeries series;
    Chart chart;
};

TrendCharts *trend_charts_new(const Trends *trends) {
    TrendCharts *charts = g_new(TrendCharts, 1);
    *charts = (TrendCharts){
        .trends = trends,
        .days = g_ptr_array_new_with_free_func(g_free),
        .hashes = g_ptr_array_new_with_free_func(g_free),
        .x = g_array_new(false, false, sizeof(double)),
        .y = g_array_new(false, false, sizeof(double)),
        .markers = g_array_new(false, false, sizeof(ChartMarker)),
        .labels = g_string_chunk_new(256),
    };
    for (guint i = 0; i < trends->commits->len; i++) {
        g_ptr_array_add(charts->days, g_strdup(commit_day(trends_commit(trends, i)).text));
        g_ptr_array_add(charts->hashes, commit_short_name(trends_commit(trends, i)));
    }
    return charts;
}

void trend_charts_free(TrendCharts *charts) {
    g_ptr_array_unref(charts->days);
    g_ptr_array_unref(charts->hashes);
    g_array_unref(charts->x);
    g_array_unref(charts->y);
    g_array_unref(charts->markers);
    g_string_chunk_free(charts->labels);
    g_free(charts);
}

static void mark_change(TrendCharts *charts, uint32_t commit, const TrendChange *change) {
    g_autofree char *label = g_strdup_printf(
        "%s %s", trend_change_text(change->levels.before, change->levels.after).text,
        change_is_gradual(change) ? "gradually" : (char *)charts->hashes->pdata[commit]);
    ChartMarker marker = {commit, g_string_chunk_insert(charts->labels, label),
                          change->is_worse ? MARKER_NOTABLE : MARKER_GOOD};
    g_array_append_val(charts->markers, marker);
}

// Of failures in a row, only the first is marked.
static void add_markers(TrendCharts *charts, const Trend *trend) {
    g_array_set_size(charts->markers, 0);
    g_string_chunk_clear(charts->labels);
    for (guint i = 0, next = 0, next_break = 0; i < trend->points->len; i++) {
        const Point *point = trend_point(trend, i);
        if (point->status != RESULT_OK && (i == 0 || point[-1].status == RESULT_OK))
            g_array_append_val(
                charts->markers,
                ((ChartMarker){point->commit, result_status_name(point->status), MARKER_FAINT}));
        for (; next_break < trend->breaks->len && trend_break(trend, next_break)->index == i;
             next_break++)
            if (i > 0)
                g_array_append_val(charts->markers,
                                   ((ChartMarker){point->commit, "new toolchain", MARKER_FAINT}));
        while (next < trend->changes->len && trend_change(trend, next)->levels.index == i)
            mark_change(charts, point->commit, trend_change(trend, next++));
    }
}

// Days would repeat along the axis of a short time.
static ChartAxis commit_axis(const TrendCharts *charts, const Trend *trend) {
    const double week_s = 7 * 86400;
    double first_s = (double)trends_commit(charts->trends, trend_point(trend, 0)->commit)->date_s;
    double last_s = (double)trends_commit(charts->trends, trend_newest(trend)->commit)->date_s;
    const GPtrArray *names = last_s - first_s >= week_s ? charts->days : charts->hashes;
    return (ChartAxis){.names = (const char *const *)names->pdata, .name_count = names->len};
}

const Chart *trend_chart(TrendCharts *charts, const Trend *trend) {
    guint count = trend->points->len;
    double least = INFINITY;
    for (guint i = 0; i < count; i++) least = fmin(least, trend_point(trend, i)->value);
    UnitScale scale = unit_scale_for(trend->key.unit, least);
    double *x = (double *)g_array_set_size(charts->x, count)->data;
    double *y = (double *)g_array_set_size(charts->y, count)->data;
    for (guint i = 0; i < count; i++) {
        x[i] = trend_point(trend, i)->commit;
        y[i] = trend_point(trend, i)->value * scale.factor;
    }
    add_markers(charts, trend);
    charts->series = (ChartSeries){.x = x, .y = y, .count = count};
    charts->chart = (Chart){
        .x = commit_axis(charts, trend),
        .y = {.title = scale.unit, .least_span = TREND_LEAST_SPAN},
        .series = &charts->series,
        .series_count = 1,
        .markers = (const ChartMarker *)charts->markers->data,
        .marker_count = charts->markers->len,
    };
    return &charts->chart;
}
