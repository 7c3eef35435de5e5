// The page gets positions from 0 to 1 and finished labels, so only view/common/chart.c knows of
// scales.

#include "view/html/chart.h"

#include "view/html/page.h"

#include <math.h>

static json_t *optional_text(const char *text) {
    return page_text(text ? text : "");
}

// Rounded, to deflate well.
static json_t *position(const ChartScale *scale, double value) {
    const double steps = 16384;
    return json_real(round(chart_position(scale, value) * steps) / steps);
}

static json_t *label(const ChartScale *scale, double value) {
    g_autofree char *text = chart_label(scale, value);
    return page_text(text);
}

static json_t *axis_value(const ChartScale *scale) {
    json_t *ticks = json_array();
    for (size_t i = 0; i < scale->tick_count; i++)
        json_array_append_new(ticks, json_pack("{s:o, s:o}", "at", position(scale, scale->ticks[i]),
                                               "label", label(scale, scale->ticks[i])));
    return json_pack("{s:o, s:o}", "title", optional_text(scale->axis->title), "ticks", ticks);
}

static json_t *series_value(const Chart *chart, const ChartSeries *series, const ChartScale *x,
                            const ChartScale *y) {
    json_t *points = json_array();
    for (size_t i = 0; i < series->count; i++) {
        double at_x, at_y;
        if (chart_point(chart, series, i, &at_x, &at_y))
            json_array_append_new(points,
                                  json_pack("[o, o, o, o]", position(x, at_x), position(y, at_y),
                                            label(x, at_x), label(y, at_y)));
    }
    return json_pack("{s:o, s:o}", "name", optional_text(series->name), "points", points);
}

json_t *chart_page_value(const Chart *chart) {
    static const char *const tones[] = {"notable", "good", "faint"};
    ChartScale x, y;
    if (!chart_scales(chart, &x, &y)) return json_null();
    json_t *series = json_array(), *markers = json_array();
    for (size_t i = 0; i < chart->series_count; i++)
        json_array_append_new(series, series_value(chart, &chart->series[i], &x, &y));
    for (size_t i = 0; i < chart->marker_count; i++) {
        const ChartMarker *marker = &chart->markers[i];
        if (marker->x >= x.least && marker->x <= x.most)
            json_array_append_new(
                markers, json_pack("{s:o, s:s, s:o}", "at", position(&x, marker->x), "tone",
                                   tones[marker->tone], "label", optional_text(marker->label)));
    }
    return json_pack("{s:o, s:o, s:o, s:o}", "x", axis_value(&x), "y", axis_value(&y), "series",
                     series, "markers", markers);
}
