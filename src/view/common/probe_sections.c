
#include "view/common/probe_sections.h"

#include "base/text.h"
#include "model/config/cpu_model_values.h"
#include "probe/host_model.h"

#include <math.h>

static void line_clear(void *line) {
    g_ptr_array_unref(((ProbeSectionLine *)line)->cells);
}

static void section_free(void *pointer) {
    ProbeSection *section = pointer;
    for (size_t i = 0; i < section->chart.marker_count; i++)
        g_free((char *)section->markers[i].label);
    g_array_unref(section->lines);
    g_ptr_array_unref(section->notes);
    g_free(section);
}

static ProbeSection *add_section(GPtrArray *sections, const char *title) {
    ProbeSection *section = g_new0(ProbeSection, 1);
    section->title = title;
    section->lines = g_array_new(false, false, sizeof(ProbeSectionLine));
    g_array_set_clear_func(section->lines, line_clear);
    section->notes = g_ptr_array_new_with_free_func(g_free);
    section->chart = (Chart){.series = section->series, .markers = section->markers};
    g_ptr_array_add(sections, section);
    return section;
}

static GPtrArray *add_line(ProbeSection *section, bool is_warning) {
    ProbeSectionLine line = {g_ptr_array_new_with_free_func(g_free), is_warning};
    g_array_append_val(section->lines, line);
    return line.cells;
}

static GPtrArray *add_heading(ProbeSection *section, const char *const *words) {
    GPtrArray *cells = add_line(section, false);
    for (; *words; words++) g_ptr_array_add(cells, g_strdup(*words));
    section->heading_count++;
    return cells;
}

static char *figure_text(FigureUnit unit, double value) {
    if (isnan(value)) return g_strdup("-");
    if (unit == IN_GHZ) return g_strdup_printf("%.2f GHz", value);
    if (unit == IN_CYCLES)
        return g_strdup_printf("%.*f cycles", (value < 100) + (value < 2), value);
    if (unit == IN_BYTES) return cpu_value_format(VALUE_BYTES, (uint64_t)value);
    return g_strdup_printf("%s %s", text_thousands((uint64_t)round(value)).text,
                           unit == IN_PAGES     ? "pages"
                           : unit == IN_ENTRIES ? "entries"
                                                : "branches");
}

static char *noise_remark(const Figure *figure, FigureUnit unit) {
    GString *remark = g_string_new("noisy:");
    for (int i = 0; i < PROBE_PERIODS; i++) {
        g_autofree char *text = figure_text(unit, figure->periods[i]);
        g_string_append_printf(remark, "%s %s", i ? "," : "", g_strdelimit(text, " ", '\0'));
    }
    return g_string_free(remark, false);
}

typedef struct {
    const char *label;
    const Figure *figure;
    FigureUnit unit;
    double cycles_per_ns, in_model;
    const char *remark; // unless it is noisy
} FigureLine;

static void add_figure_heading(ProbeSection *section) {
    add_heading(section, (const char *[]){"", "measured", "in ns", "host model", "", NULL});
}

static void add_figure_line(ProbeSection *section, FigureLine line) {
    double value = line.figure->value;
    bool is_time = line.unit == IN_CYCLES && !isnan(value);
    GPtrArray *cells = add_line(section, line.figure->is_noisy);
    g_ptr_array_add(cells, g_strdup(line.label));
    g_ptr_array_add(cells, figure_text(line.unit, value));
    g_ptr_array_add(cells,
                    is_time ? g_strdup_printf("%.1f", value / line.cycles_per_ns) : g_strdup(""));
    g_ptr_array_add(cells, figure_text(line.unit, line.in_model));
    g_ptr_array_add(cells, line.figure->is_noisy ? noise_remark(line.figure, line.unit)
                                                 : g_strdup(line.remark));
}

static void add_figures(ProbeSection *section, const Probe *probe, ProbeParts part) {
    add_figure_heading(section);
    for (FigureKind kind = 0; kind < FIGURE_COUNT; kind++) {
        const FigureInfo *info = &figure_infos[kind];
        const Figure *figure = &probe->figures[kind];
        if (info->parts != part) continue;
        const char *remark = isnan(figure->value)             ? "the curve does not show it"
                             : figure_is_a_share(probe, kind) ? "varies with what else uses it"
                                                              : "";
        add_figure_line(section,
                        (FigureLine){info->label, figure, info->unit,
                                     figure_cycles_per_ns(&probe->curves, kind),
                                     host_model_figure(&probe->options.model, kind), remark});
    }
}

static void add_keys(ProbeSection *section, const Probe *probe) {
    add_figure_heading(section);
    for (size_t i = 0; i < probe->calibration.count; i++) {
        const CalibratedKey *found = &probe->calibration.keys[i];
        add_figure_line(section,
                        (FigureLine){found->key, &found->figure, host_model_key_unit(found->key),
                                     probe->figures[FIGURE_CLOCK].value,
                                     host_model_key(&probe->options.model, found->key),
                                     isnan(found->figure.value) ? "it cannot be timed here" : ""});
    }
    if (!(probe->options.parts & PROBE_THREADS)) return;
    g_ptr_array_add(section->notes,
                    probe->partner_cpu < 0
                        ? g_strdup("The coherence keys were skipped: they need a second core, and "
                                   "this process may run on only one.")
                        : g_strdup_printf("The coherence keys are between CPUs %d and %d.",
                                          probe->options.cpu, probe->partner_cpu));
}

static void add_curve(ProbeSection *section, const Probe *probe, CurveKind kind, const char *name) {
    const Curve *curve = &probe->curves.of[kind];
    section->series[section->chart.series_count++] =
        (ChartSeries){name, curve->x, curve->y, curve->count};
}

static void add_marker(ProbeSection *section, const Probe *probe, FigureKind kind,
                       const char *name) {
    const Figure *figure = &probe->figures[kind];
    if (isnan(figure->value)) return;
    g_autofree char *value = figure_text(figure_infos[kind].unit, figure->value);
    section->markers[section->chart.marker_count++] =
        (ChartMarker){.x = figure->value,
                      .label = g_strdup_printf("%s %s%s", name, g_strdelimit(value, " ", '\0'),
                                               figure->is_noisy ? "?" : "")};
}

static void add_stride_row(ProbeSection *section, const Probe *probe, size_t index) {
    static const char *const remarks[] = {"", "L1 TLB knee", "L2 TLB knee"};
    const StrideRow *row = &probe->strides.rows[index];
    GPtrArray *cells = add_line(section, false);
    g_ptr_array_add(cells, g_strdup_printf("%u", row->stride));
    g_ptr_array_add(cells, cpu_value_format(VALUE_BYTES, stride_array_bytes(row->stride)));
    g_ptr_array_add(cells, g_strdup(text_thousands(row->pages).text));
    g_ptr_array_add(cells,
                    g_strdup(text_thousands((uint64_t)round(1000 / row->increment_ns)).text));
    g_ptr_array_add(cells, g_strdup_printf("%.3f", row->relative_throughput));
    for (int i = 0; i < STRIDE_COUNTS; i++)
        if (probe->strides.origins[i])
            g_ptr_array_add(cells,
                            isnan(row->counts[i])
                                ? g_strdup("-")
                                : g_strdup_printf("%.*f", i == COUNT_IPC ? 2 : 3, row->counts[i]));
    g_ptr_array_add(cells, g_strdup(remarks[probe_row_knee(probe, index)]));
}

static void add_strides(ProbeSection *section, const Probe *probe) {
    static const char *const counts[STRIDE_COUNTS] = {"TLB misses", "walks", "IPC"};
    GPtrArray *names =
        add_heading(section, (const char *[]){"D", "array", "pages", "million/s", "to D=1", NULL});
    GPtrArray *origins =
        add_heading(section, (const char *[]){"", "", "", "measured", "measured", NULL});
    for (int i = 0; i < STRIDE_COUNTS; i++) {
        if (!probe->strides.origins[i]) continue;
        g_ptr_array_add(names, g_strdup(counts[i]));
        g_ptr_array_add(origins, g_strdup(origin_name(probe->strides.origins[i])));
    }
    g_ptr_array_add(names, g_strdup(""));
    g_ptr_array_add(origins, g_strdup(""));
    for (size_t i = 0; i < probe->strides.row_count; i++) add_stride_row(section, probe, i);
    g_ptr_array_add(section->notes, *probe->strides.why_no_counts
                                        ? g_strdup_printf("There are no TLB misses or IPC: %s.",
                                                          probe->strides.why_no_counts)
                                        : g_strdup("Misses and walks are for each increment."));
    if (!probe->options.only_stride)
        g_ptr_array_add(
            section->notes,
            g_strdup("The knees are from the pointer chase: this loop outgrows the caches too."));
}

static void add_tlb(ProbeSection *section, const Probe *probe) {
    add_figures(section, probe, PROBE_TLB);
    section->chart.x = (ChartAxis){.title = "lines", .is_log = true};
    section->chart.y = (ChartAxis){.title = "ns a load", .is_log = true};
    add_curve(section, probe, CURVE_SPREAD, "a page for each line");
    add_curve(section, probe, CURVE_PACKED, "packed (the control)");
    add_marker(section, probe, FIGURE_TLB1_PAGES, "L1 TLB");
    add_marker(section, probe, FIGURE_TLB2_PAGES, "L2 TLB");
}

static void add_caches(ProbeSection *section, const Probe *probe) {
    add_figures(section, probe, PROBE_CACHE);
    section->chart.x = (ChartAxis){.title = "bytes", .is_log = true, .is_bytes = true};
    section->chart.y = (ChartAxis){.title = "ns a load", .is_log = true};
    add_curve(section, probe, CURVE_CACHE, NULL);
    add_marker(section, probe, FIGURE_L1_BYTES, "L1D");
    add_marker(section, probe, FIGURE_L2_BYTES, "L2");
    add_marker(section, probe, FIGURE_L3_BYTES, "L3");
}

static void add_branches(ProbeSection *section, const Probe *probe) {
    add_figures(section, probe, PROBE_BRANCH);
    section->chart.x = (ChartAxis){.title = "length", .is_log = true, .is_bytes = true};
    section->chart.y = (ChartAxis){.title = "ns a branch", .from_zero = true};
    add_curve(section, probe, CURVE_PATTERN, NULL);
    add_marker(section, probe, FIGURE_PATTERN, "learnt");
}

GPtrArray *probe_sections(const Probe *probe) {
    GPtrArray *sections = g_ptr_array_new_with_free_func(section_free);
    if (probe->strides.row_count)
        add_strides(add_section(sections,
                                "Strides: " G_STRINGIFY(STRIDE_INCREMENTS) " increments a[i*D]++"),
                    probe);
    if (probe_has_figure(probe, FIGURE_TLB1_PAGES))
        add_tlb(add_section(sections, "TLBs: a pointer chase through one line in each page"),
                probe);
    if (probe_has_figure(probe, FIGURE_L1_BYTES))
        add_caches(add_section(sections, "Caches: a pointer chase through every line"), probe);
    if (probe_has_figure(probe, FIGURE_PATTERN))
        add_branches(add_section(sections, "Branches: a random pattern, repeated"), probe);
    if (probe->calibration.count)
        add_keys(add_section(sections, "The CPU model's keys: typical times of short loops"),
                 probe);
    return sections;
}

char *probe_summary(const Probe *probe) {
    const Figure *clock = &probe->figures[FIGURE_CLOCK];
    g_autofree char *name = text_printable(probe->options.model.name);
    return g_strdup_printf(
        "Timed CPU %d for %.1f s. Its clock measures %.2f GHz%s. The host model is '%s'.",
        probe->options.cpu, probe->elapsed_s, clock->value, clock->is_noisy ? " (noisy)" : "",
        name);
}

char *probe_noise_warning(const Probe *probe) {
    int noisy = 0;
    for (FigureKind kind = 0; kind < FIGURE_COUNT; kind++) noisy += probe->figures[kind].is_noisy;
    for (size_t i = 0; i < probe->calibration.count; i++)
        noisy += probe->calibration.keys[i].figure.is_noisy;
    if (!noisy) return NULL;
    return g_strdup_printf(
        "%d %s too noisy to trust. Try an idle machine, another CPU with --pin, or more --seconds.",
        noisy, noisy == 1 ? "figure is" : "figures are");
}
