#include "view/text/probe.h"

#include "view/common/chart.h"
#include "view/common/probe_sections.h"
#include "view/text/chart.h"
#include "view/text/grid.h"

enum { CHART_COLUMNS = 65, CHART_ROWS = 10 };

// With as many rows as put the ticks at equal distances.
static void print_chart(GString *out, const Chart *chart, const Palette *colour) {
    ChartScale x, y;
    if (!chart_scales(chart, &x, &y)) return;
    int steps = MAX((int)y.tick_count - 1, 1);
    chart_print(out, chart, CHART_COLUMNS, (CHART_ROWS + steps - 1) / steps * steps + 1, colour);
    g_string_append_c(out, '\n');
}

static void print_table(GString *out, const ProbeSection *section, const Palette *colour) {
    g_autoptr(Grid) grid = grid_new(colour);
    for (guint i = 0; i < section->lines->len; i++) {
        const ProbeSectionLine *line = &g_array_index(section->lines, ProbeSectionLine, i);
        const char *tint = i < section->heading_count ? colour->dim
                           : line->is_warning         ? colour->yellow
                                                      : "";
        for (guint cell = 0; cell < line->cells->len; cell++) {
            const char *text = line->cells->pdata[cell];
            if (cell == 0)
                grid_left(grid, tint, "  %s", text);
            else if (cell + 1 == line->cells->len)
                grid_left(grid, tint, "%s%s", *text ? "← " : "", text);
            else
                grid_right(grid, tint, "%s", text);
        }
        grid_end_line(grid);
    }
    grid_print(grid, out);
}

void probe_text(GString *out, const Probe *probe, const Palette *colour) {
    g_autoptr(GPtrArray) sections = probe_sections(probe);
    for (guint i = 0; i < sections->len; i++) {
        const ProbeSection *section = sections->pdata[i];
        g_string_append_printf(out, "%s%s%s\n\n", colour->bold, section->title, colour->reset);
        print_chart(out, &section->chart, colour);
        print_table(out, section, colour);
        for (guint note = 0; note < section->notes->len; note++)
            g_string_append_printf(out, "%s  %s\n", note ? "" : "\n",
                                   (char *)section->notes->pdata[note]);
        g_string_append_c(out, '\n');
    }
    g_autofree char *summary = probe_summary(probe), *warning = probe_noise_warning(probe);
    g_string_append_printf(out, "%s\n", summary);
    if (warning) g_string_append_printf(out, "%s%s%s\n", colour->yellow, warning, colour->reset);
}
