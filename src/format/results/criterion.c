// But for the bencher format, which has only the median, all forms give what criterion calls the
// typical time: the slope of a line through its samples, or else their mean. So they continue one
// series.
#include "format/results/criterion.h"

#include "format/results/entry_names.h"
#include "format/results/json_fields.h"
#include "format/results/spelling.h"
#include "format/results/unit.h"

#include <string.h>

enum { DEEPEST_FOLDER = 8 }; // criterion goes down a group, a function, a parameter and "new"

// "NAME  time:   [1.6 µs 1.8 µs 2.1 µs]". A line of percentages compares with an earlier run.
#define TIME_LINE "time: ++\\[ *+[\\d.]++ ++[^ %]++ ++(?<value>[^ ]++) ++(?<unit>[^ ]++) [^]%]++]"
#define BENCHER_LINE                                                                               \
    "bench: ++(?<value>[\\d,.]++) (?<unit>[^ /]++)/iter \\(\\+/- (?<spread>[\\d,.]++)\\)"
#define COLOUR "\\x1b\\[[\\d;]*+[A-Za-z]"

static GHashTable *name_counts_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

// Two executables may each have a benchmark of one name, so one that comes again gets a number.
static bool add_time(ResultReading *reading, GHashTable *name_counts, const char *name,
                     Result result, GError **error) {
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(name_counts, name)) + 1;
    g_hash_table_insert(name_counts, g_strdup(name), GUINT_TO_POINTER(number));
    g_autofree char *numbered = entry_numbered_name(name, number);
    result.series.benchmark = numbered;
    result.series.metric = "time";
    if (unit_is_time(result.series.unit)) {
        ResultUnit printed = unit_named(result.series.unit), ns = unit_named("ns");
        result.value = unit_convert(result.value, printed, ns);
        result.spread = unit_convert(result.spread, printed, ns);
        result.series.unit = "ns";
    }
    return reading_add(reading, result, true, error);
}

bool criterion_text_matches(const ResultReading *reading) {
    return reading_has_line(reading,
                            "(^| )time: ++\\[(" COLOUR
                            "| )*+[\\d.]++ ++[^ %]|^test .* bench: |^Benchmarking .*: Warming up");
}

typedef struct {
    ResultReading *reading;
    GHashTable *name_counts;
    GRegex *time_line, *bencher_line;
    const char *line_before; // the last one that was not empty
    char *running;           // the benchmark that has begun and has no result yet; or NULL
} CriterionLog;

static double matched_number(const GMatchInfo *match, const char *group) {
    g_autofree char *text = g_match_info_fetch_named(match, group);
    double value;
    return text && spelling_number(text, '.', &value) ? value : NAN;
}

// The name is `start`, up to the match. A long one has the line before to itself, and a warning may
// come between the two halves of a line in the bencher format.
static bool add_match(CriterionLog *log, const char *start, const GMatchInfo *match,
                      bool is_bencher, GError **error) {
    int end = 0;
    g_match_info_fetch_pos(match, 0, &end, NULL);
    g_autofree char *own = g_strstrip(g_strndup(start, (gsize)end));
    g_autofree char *unit = g_match_info_fetch_named(match, "unit");
    const char *name = is_bencher ? log->running : *own ? own : log->line_before;
    Result result = {.series.unit = unit,
                     .value = matched_number(match, "value"),
                     .spread = is_bencher ? matched_number(match, "spread") : 0};
    bool is_added = add_time(log->reading, log->name_counts, name ? name : "", result, error);
    g_clear_pointer(&log->running, g_free);
    return is_added;
}

static void note_running(CriterionLog *log, const char *line, const char *prefix,
                         const char *suffix) {
    const char *end =
        g_str_has_prefix(line, prefix) ? g_strrstr(line + strlen(prefix), suffix) : NULL;
    if (!end) return;
    g_free(log->running);
    log->running =
        g_strstrip(g_strndup(line + strlen(prefix), (gsize)(end - line) - strlen(prefix)));
}

static bool read_log_line(CriterionLog *log, const char *line, GError **error) {
    note_running(log, line, "Benchmarking ", ": Warming up");
    note_running(log, line, "test ", " ...");
    g_autoptr(GMatchInfo) time = NULL, bencher = NULL;
    if (g_regex_match(log->time_line, line, 0, &time))
        return add_match(log, line, time, false, error);
    if (g_regex_match(log->bencher_line, line, 0, &bencher))
        return add_match(log, line, bencher, true, error);
    if ((strstr(line, "time:   [") && !strchr(line, '%')) || strstr(line, " ... bench:"))
        return error_set(error, ERROR_BAD_INPUT,
                         "cannot read the time in '%.200s'; was the file cut short?", line);
    bool has_failed = strstr(line, "' panicked at") || strstr(line, ") panicked at") ||
                      g_str_has_suffix(line, " ... FAILED");
    Result failure = {.series.unit = "ns", .status = RESULT_RUN_FAILED, .message = line};
    if (has_failed && log->running &&
        !add_time(log->reading, log->name_counts, log->running, failure, error))
        return false;
    if (has_failed || g_str_has_suffix(line, " ... ok") || strstr(line, " ... ignored"))
        g_clear_pointer(&log->running, g_free);
    return true;
}

bool criterion_text_read(ResultReading *reading, GError **error) {
    g_autoptr(GRegex) colour = g_regex_new(COLOUR, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) time_line = g_regex_new(TIME_LINE, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) bencher_line = g_regex_new(BENCHER_LINE, G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) name_counts = name_counts_new();
    g_autofree char *text = g_regex_replace_literal(colour, reading->text, -1, 0, "", 0, error);
    CriterionLog log = {reading, name_counts, time_line, bencher_line, "", NULL};
    bool is_read = text != NULL;
    for (char *rest = text, *line; is_read && (line = strsep(&rest, "\n"));) {
        if (!*g_strstrip(line)) continue;
        is_read = read_log_line(&log, line, error);
        log.line_before = line;
    }
    if (is_read && log.running)
        reading_warn(reading, "it ends before %s has a result", log.running);
    g_free(log.running);
    return is_read;
}

bool criterion_messages_match(const ResultReading *reading) {
    return reading_has_line(reading, "^ *+\\{.*\"reason\": *+\"benchmark-complete\"");
}

bool criterion_messages_read(ResultReading *reading, GError **error) {
    g_autoptr(GHashTable) name_counts = name_counts_new();
    bool is_read = true;
    unsigned number = 1;
    for (char *rest = reading->text, *line; is_read && (line = strsep(&rest, "\n")); number++) {
        if (*g_strchug(line) != '{' || !strstr(line, "\"reason\"")) continue;
        json_error_t fault;
        json_t *message = json_loads(line, JSON_DECODE_INT_AS_REAL, &fault);
        if (!message)
            return error_set(error, ERROR_BAD_INPUT,
                             "line %u is not valid JSON (%s); was the file cut short?", number,
                             fault.text);
        const json_t *typical = json_object_get(message, "typical");
        const char *name = text_field(message, "id");
        // The median absolute deviation is already scaled to stand for a standard deviation.
        Result result = {
            .series.unit = text_field(typical, "unit"),
            .value = number_field(typical, "estimate"),
            .spread = number_field(json_object_get(message, "median_abs_dev"), "estimate"),
            .repeats = (uint32_t)json_array_size(json_object_get(message, "measured_values"))};
        if (g_strcmp0(text_field(message, "reason"), "benchmark-complete") == 0)
            is_read = add_time(reading, name_counts, name ? name : "", result, error);
        json_decref(message);
    }
    return is_read;
}

// Versions before 0.3 wrote these names with capitals.
static const json_t *estimate_named(const ResultReading *reading, const char *name,
                                    const char *old_name) {
    const json_t *estimate = json_object_get(reading->json, name);
    return estimate ? estimate : json_object_get(reading->json, old_name);
}

bool criterion_estimates_match(const ResultReading *reading) {
    return json_object_get(estimate_named(reading, "mean", "Mean"), "point_estimate") != NULL;
}

// Without a benchmark.json, the folders under "criterion" spell the name, with some characters
// replaced.
static char *name_of_estimates(const ResultReading *reading) {
    g_autofree char *path = g_canonicalize_filename(reading->path, NULL),
                    *folder = g_path_get_dirname(path);
    g_autofree char *sibling = g_build_filename(folder, "benchmark.json", NULL);
    json_t *about =
        g_file_test(sibling, G_FILE_TEST_IS_REGULAR) ? json_load_file(sibling, 0, NULL) : NULL;
    const char *title = text_field(about, "title");
    char *name = g_strdup(title ? title : text_field(about, "full_id"));
    json_decref(about);
    if (name) return name;
    if (reading->hints->benchmark) return g_strdup(reading->hints->benchmark);
    g_autofree char *above = g_path_get_dirname(folder);
    const char *start = g_strrstr(above, "/criterion/");
    return start ? g_utf8_make_valid(start + strlen("/criterion/"), -1) : NULL;
}

bool criterion_estimates_read(ResultReading *reading, GError **error) {
    const json_t *deviation = estimate_named(reading, "std_dev", "StdDev"),
                 *slope = estimate_named(reading, "slope", "Slope");
    if (!deviation)
        return error_set(error, ERROR_BAD_INPUT,
                         "it is criterion's comparison of two runs, and has no times; import "
                         "new/estimates.json, or the whole folder target/criterion");
    g_autofree char *name = name_of_estimates(reading);
    if (!name)
        return error_set(error, ERROR_BAD_INPUT,
                         "no benchmark.json beside it names its benchmark; give --benchmark, or "
                         "import the whole folder target/criterion");
    const json_t *typical = json_is_object(slope) ? slope : estimate_named(reading, "mean", "Mean");
    Result result = {.series = {name, "time", "ns"},
                     .value = number_field(typical, "point_estimate"),
                     .spread = number_field(deviation, "point_estimate")};
    return reading_add(reading, result, true, error);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void list_within(const char *path, unsigned depth, GPtrArray *found) {
    g_autofree char *estimates = g_build_filename(path, "new", "estimates.json", NULL);
    if (g_file_test(estimates, G_FILE_TEST_IS_REGULAR))
        g_ptr_array_add(found, g_steal_pointer(&estimates));
    g_autoptr(GDir) folder = depth < DEEPEST_FOLDER ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        if (!g_file_test(inner, G_FILE_TEST_IS_SYMLINK)) list_within(inner, depth + 1, found);
    }
}

void criterion_list_estimates(const char *folder, GPtrArray *paths) {
    GPtrArray *found = g_ptr_array_new();
    list_within(folder, 0, found);
    g_ptr_array_sort(found, compare_paths);
    g_ptr_array_extend_and_steal(paths, found);
}
