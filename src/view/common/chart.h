// A line chart, described once for both view/text/chart.h and view/html/chart.h.
//
//     ChartSeries series = {"latency", sizes, times, count};
//     ChartMarker marker = {.x = 48 << 10, .label = "L1"};
//     Chart chart = {.x = {"working set", .is_log = true, .is_bytes = true}, .y = {"ns"},
//                    .series = &series, .series_count = 1, .markers = &marker, .marker_count = 1};
//
// A Chart owns nothing, and all of its text may be untrusted. A point is left out if a coordinate
// is not finite, or is not above 0 on a logarithmic axis.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *title; // or NULL
    bool is_log;
    bool from_zero;           // a linear axis reaches 0 even if the data does not
    bool is_bytes;            // values are written as 48K or 2M
    const char *const *names; // or NULL; else the values are indices into this
    size_t name_count;
    double least_span; // a linear axis spans at least this share of its largest value
} ChartAxis;

typedef struct {
    const char *name;    // or NULL for no legend
    const double *x, *y; // x rises; NULL stands for 0, 1, 2...
    size_t count;
} ChartSeries;

typedef enum { MARKER_NOTABLE, MARKER_GOOD, MARKER_FAINT } MarkerTone;

// A vertical line. One outside the data's range is left out.
typedef struct {
    double x;
    const char *label;
    MarkerTone tone;
} ChartMarker;

typedef struct {
    ChartAxis x, y;
    const ChartSeries *series;
    size_t series_count;
    const ChartMarker *markers;
    size_t marker_count;
} Chart;

// The rest is for the two renderers.

enum { CHART_MAX_TICKS = 12 };

typedef struct {
    const ChartAxis *axis;
    double least, most;
    double ticks[CHART_MAX_TICKS]; // round values, rising
    size_t tick_count;
} ChartScale;

// False if the point is to be left out.
bool chart_point(const Chart *chart, const ChartSeries *series, size_t index, double *x, double *y);

// False if there is no point to draw.
bool chart_scales(const Chart *chart, ChartScale *x, ChartScale *y);

// From 0 at the least value to 1 at the most.
double chart_position(const ChartScale *scale, double value);

// Printable text, with enough digits to tell the scale's ticks apart. The caller frees it.
char *chart_label(const ChartScale *scale, double value);
