
#include "view/text/chart.h"

#include "base/text.h"

#include <math.h>

typedef struct {
    const char *symbol, *colour; // NULL where nothing is drawn
} PlotCell;

typedef struct {
    const Chart *chart;
    const Palette *colour;
    ChartScale x, y;
    int columns, rows, margin;
    PlotCell *cells; // from the bottom row up
} Plot;

static PlotCell series_cell(const Plot *plot, size_t series) {
    const Palette *colour = plot->colour;
    const PlotCell looks[] = {
        {"●", colour->cyan}, {"○", colour->yellow}, {"+", colour->green}, {"x", colour->magenta}};
    return looks[series % G_N_ELEMENTS(looks)];
}

static int column_of(const Plot *plot, double x) {
    return (int)lround(chart_position(&plot->x, x) * (plot->columns - 1));
}

static int row_of(const Plot *plot, double y) {
    return (int)lround(chart_position(&plot->y, y) * (plot->rows - 1));
}

static PlotCell *cell_at(const Plot *plot, long column, long row) {
    return &plot->cells[row * plot->columns + column];
}

static int width_of(const char *text) {
    return (int)g_utf8_strlen(text, -1);
}

static bool is_shown(const Plot *plot, const ChartMarker *marker) {
    return marker->x >= plot->x.least && marker->x <= plot->x.most;
}

// A point in each column from one of the data's points to the next.
static void draw_between(const Plot *plot, const double from[2], const double to[2],
                         PlotCell look) {
    int first = column_of(plot, from[0]), last = column_of(plot, to[0]);
    double start = chart_position(&plot->y, from[1]), end = chart_position(&plot->y, to[1]);
    for (int column = first + 1; column < last; column++) {
        double height = start + (end - start) * (column - first) / (last - first);
        PlotCell *cell = cell_at(plot, column, lround(height * (plot->rows - 1)));
        if (!cell->symbol) *cell = (PlotCell){"·", look.colour};
    }
}

static void draw_series(const Plot *plot, size_t which) {
    const ChartSeries *series = &plot->chart->series[which];
    double before[2] = {NAN, NAN}, point[2];
    for (size_t i = 0; i < series->count; i++) {
        if (!chart_point(plot->chart, series, i, &point[0], &point[1])) continue;
        if (!isnan(before[0])) draw_between(plot, before, point, series_cell(plot, which));
        *cell_at(plot, column_of(plot, point[0]), row_of(plot, point[1])) =
            series_cell(plot, which);
        before[0] = point[0];
        before[1] = point[1];
    }
}

static const char *marker_colour(const Plot *plot, const ChartMarker *marker) {
    const char *colours[] = {plot->colour->red, plot->colour->green, plot->colour->dim};
    return colours[marker->tone];
}

static void draw_marker(const Plot *plot, const ChartMarker *marker) {
    for (int row = 0; is_shown(plot, marker) && row < plot->rows; row++) {
        PlotCell *cell = cell_at(plot, column_of(plot, marker->x), row);
        if (!cell->symbol) *cell = (PlotCell){"┊", marker_colour(plot, marker)};
    }
}

static void print_cell(GString *out, const Plot *plot, PlotCell cell) {
    g_string_append_printf(out, "%s%s%s", cell.colour, cell.symbol, plot->colour->reset);
}

static void print_legend(GString *out, const Plot *plot) {
    const Chart *chart = plot->chart;
    g_autofree char *title = text_printable(chart->y.title ? chart->y.title : "");
    gsize start = out->len;
    g_string_append(out, title);
    for (size_t i = 0; i < chart->series_count; i++) {
        if (!chart->series[i].name) continue;
        g_autofree char *name = text_printable(chart->series[i].name);
        g_string_append(out, "   ");
        print_cell(out, plot, series_cell(plot, i));
        g_string_append_printf(out, " %s", name);
    }
    if (out->len > start) g_string_append_c(out, '\n');
}

static char *row_label(const Plot *plot, int row) {
    for (size_t i = 0; i < plot->y.tick_count; i++)
        if (row_of(plot, plot->y.ticks[i]) == row) return chart_label(&plot->y, plot->y.ticks[i]);
    return g_strdup("");
}

static void print_row(GString *out, const Plot *plot, int row) {
    g_autofree char *label = row_label(plot, row);
    g_string_append_printf(out, "%*s%s %s", plot->margin - 2 - width_of(label), "", label,
                           *label ? "┤" : "│");
    for (int column = 0, printed = 0; column < plot->columns; column++) {
        const PlotCell *cell = cell_at(plot, column, row);
        if (!cell->symbol) continue;
        g_string_append_printf(out, "%*s", column - printed, "");
        print_cell(out, plot, *cell);
        printed = column + 1;
    }
    g_string_append_c(out, '\n');
}

static void print_x_axis(GString *out, const Plot *plot) {
    g_autoptr(GString) labels = g_string_new("");
    g_string_append_printf(out, "%*s└", plot->margin - 1, "");
    int drawn = 0;
    for (size_t i = 0; i < plot->x.tick_count; i++) {
        g_autofree char *label = chart_label(&plot->x, plot->x.ticks[i]);
        int column = column_of(plot, plot->x.ticks[i]);
        int start = plot->margin + column - width_of(label) / 2;
        int gap = MAX(start, 0) - width_of(labels->str);
        if (!*label || (labels->len && gap < 1)) continue;
        g_string_append_printf(labels, "%*s%s", gap, "", label);
        for (; drawn <= column; drawn++) g_string_append(out, drawn == column ? "┬" : "─");
    }
    for (; drawn < plot->columns; drawn++) g_string_append(out, "─");
    g_autofree char *title = text_printable(plot->chart->x.title ? plot->chart->x.title : "");
    g_string_append_printf(out, "%s%s\n%s\n", *title ? " " : "", title, labels->str);
}

// A label that would touch the one before starts a new line.
static void print_marker_labels(GString *out, const Plot *plot) {
    int printed = 0;
    for (size_t i = 0; i < plot->chart->marker_count; i++) {
        const ChartMarker *marker = &plot->chart->markers[i];
        if (!is_shown(plot, marker) || !marker->label) continue;
        g_autofree char *label = text_printable(marker->label);
        int start = plot->margin + column_of(plot, marker->x);
        if (start <= printed) {
            g_string_append_c(out, '\n');
            printed = 0;
        }
        g_string_append_printf(out, "%*s", start - printed, "");
        print_cell(out, plot, (PlotCell){"↑", marker_colour(plot, marker)});
        g_string_append_printf(out, " %s", label);
        printed = start + 2 + width_of(label);
    }
    if (printed) g_string_append_c(out, '\n');
}

void chart_print(GString *out, const Chart *chart, int columns, int rows, const Palette *colour) {
    g_autofree PlotCell *cells = g_new0(PlotCell, (size_t)columns * (size_t)rows);
    Plot plot = {
        .chart = chart, .colour = colour, .columns = columns, .rows = rows, .cells = cells};
    if (!chart_scales(chart, &plot.x, &plot.y)) return;
    for (size_t i = 0; i < plot.y.tick_count; i++) {
        g_autofree char *label = chart_label(&plot.y, plot.y.ticks[i]);
        plot.margin = MAX(plot.margin, width_of(label) + 3);
    }
    // The first series is the one to see where they cross.
    for (size_t i = chart->series_count; i-- > 0;) draw_series(&plot, i);
    for (size_t i = 0; i < chart->marker_count; i++) draw_marker(&plot, &chart->markers[i]);
    print_legend(out, &plot);
    for (int row = rows - 1; row >= 0; row--) print_row(out, &plot, row);
    print_x_axis(out, &plot);
    print_marker_labels(out, &plot);
}
