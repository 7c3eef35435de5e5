// perf's columns: [interval's end] [name-id] value, unit, event, [spread], time counted, share of
// time counted, metric, metric's unit. The last one also gives the origin, for which perf has no
// column.
#include "view/stat.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void append_metric(GStrvBuilder *row, const Counts *counts, const Count *count,
                          bool of_part) {
    bool is_instructions = strcmp(count->event, "instructions") == 0;
    double cpus = counts_cpus_used(counts, count);
    double metric =
        is_instructions ? counts_ipc(counts, count->modes) : 100 * counts_miss_rate(counts, count);
    g_autoptr(GString) value = g_string_new("");
    g_autoptr(GString) unit = g_string_new("");
    if (!of_part && !isnan(metric)) {
        g_string_printf(value, "%.2f", metric);
        g_string_printf(unit, "%s%s ", is_instructions ? "insn per cycle" : "of all ",
                        is_instructions ? "" : count->share_of);
    } else if (!of_part && !isnan(cpus)) {
        g_string_printf(value, "%.3f", cpus);
        g_string_assign(unit, "CPUs utilized ");
    }
    if (count->origin != ORIGIN_NONE)
        g_string_append_printf(unit, "(%s%s)", origin_name(count->origin),
                               counts->warnings.incomplete ? " incomplete" : "");
    g_strv_builder_add_many(row, value->str, unit->str, NULL);
}

// perf gives its two clocks in milliseconds.
static void append_value(GStrvBuilder *row, const Count *count, uint64_t value) {
    bool is_clock = count->unit && g_str_has_suffix(count->event, "-clock");
    double scale = is_clock ? 1e-6 : count->scale;
    g_autofree char *number =
        scale ? g_strdup_printf("%.2f", (double)value * scale) : g_strdup_printf("%" PRIu64, value);
    const char *absent = count->supported ? "<not counted>" : "<not supported>";
    g_strv_builder_add_many(row, count->origin == ORIGIN_NONE ? absent : number,
                            is_clock      ? "msec"
                            : count->unit ? count->unit
                                          : "",
                            NULL);
}

// `label` is NULL for the whole run.
static void append_row(GString *out, const Counts *counts, const Count *count, const char *label,
                       uint64_t value, const char *separator) {
    bool absent = count->origin == ORIGIN_NONE;
    const Tally *counted_ns = count->running_ns.runs ? &count->running_ns : &counts->elapsed_ns;
    g_autofree char *end = g_strdup_printf("%16.9f", (double)counts->interval_end_ns / 1e9);
    g_autofree char *share =
        g_strdup_printf("%.2f", absent && count->supported ? 0 : 100 * count_time_share(count));
    g_autofree char *spread = g_strdup_printf("%.2f%%", 100 * tally_spread(&count->tally));
    g_autofree char *time_ns = g_strdup_printf("%" PRIu64, absent ? 0 : tally_mean(counted_ns));
    g_autoptr(GStrvBuilder) row = g_strv_builder_new();
    if (counts->interval_end_ns) g_strv_builder_add(row, end);
    if (label) g_strv_builder_add(row, label);
    append_value(row, count, value);
    g_strv_builder_add(row, count->name);
    if (counts->elapsed_ns.runs > 1) g_strv_builder_add(row, spread);
    g_strv_builder_add_many(row, time_ns, share, NULL);
    append_metric(row, counts, count, label != NULL);
    g_auto(GStrv) fields = g_strv_builder_end(row);
    g_autofree char *line = g_strjoinv(separator, fields);
    g_string_append_printf(out, "%s\n", line);
}

// A program chooses its own name, which must stay one field and never be a spreadsheet's formula.
static char *as_field(const char *chosen, const char *separator) {
    char *name = text_printable(chosen);
    g_strdelimit(g_strdelimit(name, separator, '_'), "\"", '_');
    if (*name && strchr("=+-@", *name)) *name = '_';
    return name;
}

static char *part_label(const CountsPart *part, PartKind kind, const char *separator) {
    g_autofree char *name = as_field(part->name, separator);
    return g_strdup_printf("%s-%u", name, kind == PART_THREAD ? part->tid : part->pid);
}

static void append_region(GString *out, const Counts *counts, const CountsRegion *region,
                          const char *separator) {
    g_autofree char *name = g_strconcat("region ", region->name, NULL);
    g_autofree char *label = as_field(name, separator);
    for (guint e = 0; e < counts->shown; e++) {
        const Count *count = counts_event(region->counts, e);
        append_row(out, counts, count, label, tally_mean(&count->tally), separator);
    }
}

static void append_total(GString *out, const Counts *counts, const Count *count,
                         const char *separator) {
    append_row(out, counts, count, NULL, tally_mean(&count->tally), separator);
    if (!counts->split_kernel || count->modes != MODES_ALL) return;
    for (CountModes modes = MODES_USER; modes <= MODES_KERNEL; modes++) {
        const Count *part = counts_in_modes(counts, count, modes);
        if (part) append_row(out, counts, part, NULL, tally_mean(&part->tally), separator);
    }
}

void stat_columns(GString *out, const Counts *counts, const char *separator) {
    PartKind kind = counts->parts[PART_THREAD] ? PART_THREAD : PART_PROCESS;
    const GArray *parts = counts->parts[kind];
    for (guint e = 0; e < counts->shown; e++) {
        const Count *count = counts_event(counts, e);
        if (!parts) append_total(out, counts, count, separator);
        for (guint i = 0; parts && i < parts->len; i++) {
            const CountsPart *part = &g_array_index(parts, CountsPart, i);
            g_autofree char *label = part_label(part, kind, separator);
            append_row(out, counts, count, label, part->values[e], separator);
        }
    }
    for (guint i = 0; i < counts->regions->len; i++)
        append_region(out, counts, counts->regions->pdata[i], separator);
}
