#include "format/results/perf_stat.h"

#include "format/results/entry_names.h"
#include "format/results/perf_stat_line.h"
#include "model/revision.h"

#include <math.h>
#include <string.h>

#define TABLE_TITLE "Performance counter stats for "
#define INTERVAL_TITLE "^# ++time .*counts"

typedef enum {
    LAYOUT_LINES,     // -x or -j, among the program's own output
    LAYOUT_TITLE,     // in a table's title, which has the line breaks of its command
    LAYOUT_TABLE,     // between that and the elapsed time
    LAYOUT_TIMES,     // the list of each run's time that --table adds there
    LAYOUT_FOOTER,    // after the elapsed time
    LAYOUT_INTERVALS, // a table of intervals, which has no end
} PerfStatLayout;

typedef struct {
    PerfCount count;
    guint occurrence; // 2 for the second count of its event in the run, and so on
} PerfStatTotal;

typedef struct {
    ResultReading *reading;
    bool has_decimal_commas;
    PerfStatLayout layout;
    GString *title;      // or empty
    bool has_beginning;  // otherwise these counts may be of several runs, one after the other
    double time_s;       // of the last interval
    GHashTable *seen;    // how often each part of each event has come in this run
    GHashTable *by_name; // the totals, by event and occurrence
    GPtrArray *totals;   // PerfStatTotal
} PerfStatRun;

// The last alternative is a line of -x: a value, a unit, an event, and later the time counted and
// its share, all with one separator.
bool perf_stat_matches(const ResultReading *reading) {
    return reading_has_line(reading,
                            "^ *+" TABLE_TITLE "|" INTERVAL_TITLE "|^{.*\"counter-value\" ?:|"
                            "(\\d|counted>|supported>)([,;|\t])[a-zA-Z]*+\\2[a-zA-Z].{0,200}\\2\\d+"
                            "+\\2\\d++([.,]|\u066b)\\d\\d\\b");
}

char *perf_stat_mend_group_marks(const char *bytes, size_t size_bytes) {
    if (!memmem(bytes, size_bytes, TABLE_TITLE, strlen(TABLE_TITLE)) &&
        !memmem(bytes, size_bytes, " counts unit events", strlen(" counts unit events")))
        return NULL;
    char *mended = g_memdup2(bytes, size_bytes);
    for (size_t i = 1; i + 1 < size_bytes; i++)
        if ((mended[i] & 0x80) && g_ascii_isdigit(mended[i - 1]) && g_ascii_isdigit(mended[i + 1]))
            mended[i] = '\'';
    return mended;
}

static void free_total(void *total) {
    perf_count_clear(&((PerfStatTotal *)total)->count);
    g_free(total);
}

// Runs of -x or -j that were appended to a file have nothing between them, but then every event
// comes equally often.
static bool holds_repeated_runs(const PerfStatRun *run) {
    if (run->has_beginning) return false;
    guint events = 0, most = 0;
    for (guint i = 0; i < run->totals->len; i++) {
        const PerfStatTotal *total = run->totals->pdata[i];
        events += total->occurrence == 1;
        most = MAX(most, total->occurrence);
    }
    return (uint64_t)events * most == run->totals->len;
}

// Within one run, an event that comes twice may have had two filters, which perf does not print.
static bool add_totals(const PerfStatRun *run, Result result, GError **error) {
    bool are_repeats = holds_repeated_runs(run);
    for (guint i = 0; i < run->totals->len; i++) {
        const PerfStatTotal *total = run->totals->pdata[i];
        const PerfCount *count = &total->count;
        g_autofree char *metric =
            entry_numbered_name(count->event, are_repeats ? 1 : total->occurrence);
        result.series.metric = metric;
        result.series.unit = count->unit;
        result.series.origin = count->origin;
        result.series.model_revision =
            model_affects_named(count->event) ? count->model_revision : NULL;
        result.value = count->is_in_ns ? count->value / 1e6 : count->value;
        if (isnan(count->value))
            reading_warn(run->reading, "%s was not counted, so it is left out", metric);
        else if (!reading_add(run->reading, result, true, error))
            return false;
    }
    return true;
}

// The title ends in 'COMMAND' (5 runs): or in process id '123':, which is no name to keep.
static char *read_title(const char *title, uint32_t *repeats) {
    const char *first = strchr(title, '\''), *last = strrchr(title, '\'');
    const char *runs = last ? strchr(last, '(') : NULL;
    *repeats = runs ? (uint32_t)g_ascii_strtoull(runs + 1, NULL, 10) : 1;
    return first == title && first < last ? g_strndup(first + 1, (size_t)(last - first - 1)) : NULL;
}

static bool add_run(const PerfStatRun *run, GError **error) {
    g_autofree char *file_name = g_path_get_basename(run->reading->path);
    char *extension = strrchr(file_name + 1, '.');
    if (extension) *extension = '\0';
    Result result = {0};
    g_autofree char *command = read_title(run->title->str, &result.repeats);
    const char *chosen = run->reading->hints->benchmark;
    result.series.benchmark = chosen ? chosen : command ? command : file_name;
    if (!chosen && !command) run->reading->file->is_named_after_itself = true;
    result.configuration = chosen ? command : NULL;
    return add_totals(run, result, error);
}

static bool finish_run(PerfStatRun *run, GError **error) {
    if (run->layout == LAYOUT_TITLE || run->layout == LAYOUT_TABLE || run->layout == LAYOUT_TIMES)
        return error_set(error, ERROR_BAD_INPUT,
                         "a table has no elapsed time; was the file cut short?");
    bool is_added = add_run(run, error);
    g_hash_table_remove_all(run->seen);
    g_hash_table_remove_all(run->by_name);
    g_ptr_array_set_size(run->totals, 0);
    g_string_truncate(run->title, 0);
    run->time_s = 0;
    return is_added;
}

static bool begin_run(PerfStatRun *run, PerfStatLayout layout, bool has_beginning, GError **error) {
    if (!finish_run(run, error)) return false;
    run->layout = layout;
    run->has_beginning = has_beginning;
    return true;
}

static bool add_count(PerfStatRun *run, PerfCount *count, GError **error) {
    if (g_str_has_prefix(count->part, "summary ")) return true; // the sum of the intervals
    if (run->time_s > 0 && count->time_s == 0) {
        reading_warn(run->reading,
                     "a count of %s has no time, so it is taken for the sum of the "
                     "intervals before it, and left out",
                     count->event);
        return true;
    }
    if (count->time_s < run->time_s && !finish_run(run, error)) return false;
    run->time_s = count->time_s;
    run->has_beginning |= count->time_s > 0;
    char *part_and_event = g_strconcat(count->part, "\n", count->event, NULL);
    guint occurrence = GPOINTER_TO_UINT(g_hash_table_lookup(run->seen, part_and_event)) + 1;
    g_hash_table_insert(run->seen, part_and_event, GUINT_TO_POINTER(occurrence));
    g_autofree char *name = g_strdup_printf("%u %s", occurrence, count->event);
    PerfStatTotal *total = g_hash_table_lookup(run->by_name, name);
    if (!total) {
        total = g_new(PerfStatTotal, 1);
        *total = (PerfStatTotal){*count, occurrence};
        *count = (PerfCount){0};
        g_ptr_array_add(run->totals, total);
        g_hash_table_insert(run->by_name, g_steal_pointer(&name), total);
    } else if (!isnan(count->value)) {
        PerfCount *sum = &total->count;
        bool is_first = isnan(sum->value);
        sum->origin = is_first ? count->origin : MAX(sum->origin, count->origin);
        sum->is_in_ns = count->is_in_ns && (is_first || sum->is_in_ns);
        sum->value = count->value + (is_first ? 0 : sum->value);
    }
    return true;
}

static void extend_title(PerfStatRun *run, const char *line) {
    g_string_append_printf(run->title, "%s%s", run->title->len ? "\n" : "", line);
    if (g_str_has_suffix(line, "':") || g_str_has_suffix(line, " runs):"))
        run->layout = LAYOUT_TABLE;
}

static bool read_comment(PerfStatRun *run, const char *line, GError **error) {
    if (g_str_has_prefix(line, "# started on")) return begin_run(run, LAYOUT_LINES, true, error);
    if (run->layout == LAYOUT_TABLE && g_str_has_prefix(line, "# Table of individual"))
        run->layout = LAYOUT_TIMES;
    if (run->layout == LAYOUT_TIMES && g_str_has_prefix(line, "# Final result"))
        run->layout = LAYOUT_TABLE;
    // The title of the intervals comes again after every few of them.
    return run->layout == LAYOUT_INTERVALS ||
           !g_regex_match_simple(INTERVAL_TITLE, line, G_REGEX_RAW, 0) ||
           begin_run(run, LAYOUT_INTERVALS, true, error);
}

static bool read_count(PerfStatRun *run, const char *line, bool is_cut_short, GError **error) {
    g_auto(PerfCount) count = {0};
    bool is_table = run->layout == LAYOUT_TABLE || run->layout == LAYOUT_INTERVALS ||
                    (run->layout == LAYOUT_FOOTER && (g_str_has_suffix(line, " seconds user") ||
                                                      g_str_has_suffix(line, " seconds sys")));
    PerfLine kind = is_table ? perf_count_from_table(line, run->layout == LAYOUT_INTERVALS, &count)
                    : *line == '{'
                        ? perf_count_from_json(line, &count)
                        : perf_count_from_separated(line, run->has_decimal_commas, &count);
    if (kind == PERF_LINE_OTHER && is_cut_short)
        reading_warn(run->reading,
                     "the last line has no end and no count; was the file cut short?");
    if (kind == PERF_LINE_OTHER) return true;
    if (kind == PERF_LINE_UNREADABLE)
        return error_set(error, ERROR_BAD_INPUT,
                         "cannot read this count; was it cut short? If not, run perf with LC_ALL=C "
                         "and -o FILE, and without --metric-only");
    if (count.is_incomplete)
        return error_set(error, ERROR_BAD_INPUT,
                         "this count leaves out part of the program, so it is no result; the "
                         "warnings of 'misscope stat' say which part");
    if (!is_table && run->layout == LAYOUT_FOOTER && !begin_run(run, LAYOUT_LINES, false, error))
        return false;
    if (is_table && strcmp(count.event, "elapsed") == 0) run->layout = LAYOUT_FOOTER;
    return add_count(run, &count, error);
}

static bool read_line(PerfStatRun *run, const char *line, bool is_cut_short, GError **error) {
    if (g_str_has_prefix(line, TABLE_TITLE)) {
        if (!begin_run(run, LAYOUT_TITLE, true, error)) return false;
        line += strlen(TABLE_TITLE);
    }
    if (run->layout == LAYOUT_TITLE) {
        extend_title(run, line);
        return true;
    }
    if (*line == '#') return read_comment(run, line, error);
    return !*line || run->layout == LAYOUT_TIMES || read_count(run, line, is_cut_short, error);
}

bool perf_stat_read(ResultReading *reading, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) totals = g_ptr_array_new_with_free_func(free_total);
    g_autoptr(GString) title = g_string_new(NULL);
    // Every line of `-x,` has the share of the time that was counted, with two decimals.
    bool has_decimal_commas = !reading_has_line(reading, ",\\d++,\\d++(\\.|\u066b)\\d\\d(,|$)");
    PerfStatRun run = {reading,      has_decimal_commas, .title = title,
                       .seen = seen, .by_name = by_name, .totals = totals};
    char *rest = reading->text;
    for (unsigned number = 1; rest; number++) {
        const char *line = g_strstrip(strsep(&rest, "\n"));
        if (!read_line(&run, line, !rest, error)) {
            g_prefix_error(error, "line %u: ", number);
            return false;
        }
    }
    return finish_run(&run, error);
}
