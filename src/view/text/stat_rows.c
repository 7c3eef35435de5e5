// perf's two formats with a row for each count: the columns of -x, and the lines of JSON of -j.
//
// The columns are [interval's end] [name-id] value, unit, event, [spread], time counted, share of
// time counted, metric, metric's unit. The last one also gives the origin, for which perf has no
// column.
#include "view/text/stat_rows.h"

#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// What the rows are about, and how they are written.
typedef struct {
    GString *out;
    const Counts *counts;
    const char *separator; // NULL for JSON
} StatRowPrinter;

typedef struct {
    const char *label_kind, *label; // a thread, a process or a region; NULL for the whole run
    const Count *count;             // NULL in a row that has only a metric
    uint64_t value;
    double metric; // or NAN
    int metric_decimals;
    const char *metric_unit;
    Origin origin;
} StatRow;

// perf gives its two clocks in milliseconds.
static bool is_clock(const Count *count) {
    return count->unit && g_str_has_suffix(count->event, "-clock");
}

static const char *unit_of(const Count *count) {
    return is_clock(count) ? "msec" : count->unit ? count->unit : "";
}

static char *value_text(const StatRow *row, bool is_json) {
    const Count *count = row->count;
    if (count->origin == ORIGIN_NONE)
        return g_strdup(count->supported ? "<not counted>" : "<not supported>");
    double scale = is_clock(count) ? 1e-6 : count->scale;
    return scale ? g_strdup_printf("%.*f", is_json ? 6 : 2, (double)row->value * scale)
                 : g_strdup_printf("%" PRIu64 "%s", row->value, is_json ? ".000000" : "");
}

static uint64_t counted_ns(const Counts *counts, const Count *count) {
    if (count->origin == ORIGIN_NONE) return 0;
    return tally_mean(count->running_ns.runs ? &count->running_ns : &counts->elapsed_ns);
}

static double counted_percent(const Count *count) {
    return count->origin == ORIGIN_NONE && count->supported ? 0 : 100 * count_time_share(count);
}

// A program chooses its own name, which must stay one field and never be a spreadsheet's formula.
static char *as_field(const char *chosen, const char *separator) {
    char *name = text_printable(chosen);
    g_strdelimit(g_strdelimit(name, separator, '_'), "\"", '_');
    if (*name && strchr("=+-@", *name)) *name = '_';
    return name;
}

static void append_columns(const StatRowPrinter *rows, const StatRow *row) {
    const Counts *counts = rows->counts;
    const char *separator = rows->separator;
    GString *out = rows->out;
    if (counts->interval_end_ns)
        g_string_append_printf(out, "%16.9f%s", (double)counts->interval_end_ns / 1e9, separator);
    if (row->label) {
        bool is_region = strcmp(row->label_kind, "region") == 0;
        g_autofree char *whole = g_strconcat(is_region ? "region " : "", row->label, NULL);
        g_autofree char *field = as_field(whole, separator);
        g_string_append_printf(out, "%s%s", field, separator);
    }
    bool has_spread = counts->elapsed_ns.runs > 1;
    if (row->count) {
        g_autofree char *value = value_text(row, false);
        g_string_append_printf(out, "%s%s%s%s%s%s", value, separator, unit_of(row->count),
                               separator, row->count->name, separator);
        if (has_spread)
            g_string_append_printf(out, "%.2f%%%s", 100 * tally_spread(&row->count->tally),
                                   separator);
        g_string_append_printf(out, "%" PRIu64 "%s%.2f%s", counted_ns(counts, row->count),
                               separator, counted_percent(row->count), separator);
    } else {
        for (int column = 0; column < 5 + has_spread; column++) g_string_append(out, separator);
    }
    if (isnan(row->metric))
        g_string_append(out, separator);
    else
        g_string_append_printf(out, "%.*f%s%s ", row->metric_decimals, row->metric, separator,
                               row->metric_unit);
    if (row->origin != ORIGIN_NONE)
        g_string_append_printf(out, "(%s%s)", origin_name(row->origin),
                               counts->warnings.incomplete ? " incomplete" : "");
    g_string_append_c(out, '\n');
}

static void append_json_line(const StatRowPrinter *rows, const StatRow *row) {
    const Counts *counts = rows->counts;
    json_t *line = json_object();
    if (counts->interval_end_ns)
        json_object_set_new(line, "interval", json_real((double)counts->interval_end_ns / 1e9));
    if (row->label) json_object_set_new(line, row->label_kind, json_text(row->label));
    if (row->count) {
        g_autofree char *value = value_text(row, true);
        json_object_update_new(line, json_pack("{ss so so}", "counter-value", value, "unit",
                                               json_text(unit_of(row->count)), "event",
                                               json_text(row->count->name)));
        if (counts->elapsed_ns.runs > 1)
            json_object_set_new(line, "variance",
                                json_real(100 * tally_spread(&row->count->tally)));
        json_object_update_new(line, json_pack("{so sf}", "event-runtime",
                                               json_count(counted_ns(counts, row->count)),
                                               "pcnt-running", counted_percent(row->count)));
    }
    bool has_metric = !isnan(row->metric);
    json_object_update_new(line,
                           json_pack("{sf so ss?}", "metric-value", has_metric ? row->metric : 0,
                                     "metric-unit", json_text(has_metric ? row->metric_unit : ""),
                                     "source", origin_name(row->origin)));
    if (counts->model_revision)
        json_object_set_new(line, "model_revision", json_string(counts->model_revision));
    json_add_warnings(line, &counts->warnings);
    json_append(rows->out, line, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    g_string_append_c(rows->out, '\n');
}

static void append_row(const StatRowPrinter *rows, StatRow row) {
    if (row.count) row.origin = row.count->origin;
    (rows->separator ? append_columns : append_json_line)(rows, &row);
}

static void append_whole_count(const StatRowPrinter *rows, const Count *count) {
    const Counts *counts = rows->counts;
    g_autofree char *rate_unit = g_strconcat("of all ", count->share_of, NULL);
    StatRow row = {.count = count,
                   .value = tally_mean(&count->tally),
                   .metric = 100 * counts_miss_rate(counts, count),
                   .metric_decimals = 2,
                   .metric_unit = rate_unit};
    if (strcmp(count->event, "instructions") == 0) {
        row.metric = counts_ipc(counts, count->modes);
        row.metric_unit = "insn per cycle";
    } else if (isnan(row.metric)) {
        row.metric = counts_cpus_used(counts, count);
        row.metric_decimals = 3;
        row.metric_unit = "CPUs utilized";
    }
    append_row(rows, row);
}

static void append_total(const StatRowPrinter *rows, const Count *count) {
    append_whole_count(rows, count);
    if (!rows->counts->split_kernel || count->modes != MODES_ALL) return;
    for (CountModes modes = MODES_USER; modes <= MODES_KERNEL; modes++) {
        const Count *part = counts_in_modes(rows->counts, count, modes);
        if (part) append_whole_count(rows, part);
    }
}

static void append_parts(const StatRowPrinter *rows, PartKind kind, guint event) {
    const GArray *parts = rows->counts->parts[kind];
    for (guint i = 0; parts && i < parts->len; i++) {
        const CountsPart *part = &g_array_index(parts, CountsPart, i);
        g_autofree char *label =
            g_strdup_printf("%s-%u", part->name, kind == PART_THREAD ? part->tid : part->pid);
        append_row(rows, (StatRow){kind == PART_THREAD ? "thread" : "process", label,
                                   counts_event(rows->counts, event), part->values[event],
                                   .metric = NAN});
    }
}

static void append_region(const StatRowPrinter *rows, const CountsRegion *region) {
    for (guint e = 0; e < rows->counts->shown; e++) {
        const Count *count = counts_event(region->counts, e);
        append_row(rows, (StatRow){"region", region->name, count, tally_mean(&count->tally),
                                   .metric = NAN});
    }
}

static void append_topdown(const StatRowPrinter *rows, const TopdownBreakdown *breakdown) {
    for (TopdownPart part = 0; part < TOPDOWN_PART_COUNT; part++) {
        const char *kind = breakdown->core_kind;
        g_autofree char *unit =
            g_strconcat("% ", topdown_part_names[part], kind ? " on " : NULL, kind, NULL);
        append_row(rows, (StatRow){.metric = 100 * breakdown->shares[part],
                                   .metric_decimals = 1,
                                   .metric_unit = unit,
                                   .origin = breakdown->origin});
    }
}

void stat_rows(GString *out, const Counts *counts, const char *separator) {
    const StatRowPrinter rows = {out, counts, separator};
    for (guint e = 0; e < counts->shown; e++) {
        if (!counts->parts[PART_THREAD] && !counts->parts[PART_PROCESS])
            append_total(&rows, counts_event(counts, e));
        for (PartKind kind = 0; kind < PART_KIND_COUNT; kind++) append_parts(&rows, kind, e);
    }
    for (guint i = 0; i < counts->regions->len; i++)
        append_region(&rows, counts->regions->pdata[i]);
    for (guint i = 0; counts->topdown && i < counts->topdown->len; i++)
        append_topdown(&rows, &g_array_index(counts->topdown, TopdownBreakdown, i));
}
