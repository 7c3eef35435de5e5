#include "format/results/file.h"

#include "base/text_file.h"
#include "format/results/criterion.h"
#include "format/results/csv.h"
#include "format/results/go_benchmark.h"
#include "format/results/google_benchmark.h"
#include "format/results/hyperfine.h"
#include "format/results/jmh_json.h"
#include "format/results/jmh_table.h"
#include "format/results/perf_stat.h"
#include "format/results/pytest_benchmark.h"

#include <string.h>

static const struct {
    const char *name;
    bool (*matches)(const ResultReading *reading);
    bool (*read)(ResultReading *reading, GError **error);
} formats[] = {
    {"pytest-benchmark", pytest_benchmark_matches, pytest_benchmark_read},
    {"Google Benchmark", google_benchmark_matches, google_benchmark_read},
    {"hyperfine", hyperfine_matches, hyperfine_read},
    {"JMH", jmh_json_matches, jmh_json_read},
    {"criterion's estimates.json", criterion_estimates_match, criterion_estimates_read},
    {"cargo criterion's JSON", criterion_messages_match, criterion_messages_read},
    {"go test -json", go_events_matches, go_events_read},
    {"JMH's CSV", jmh_csv_matches, jmh_csv_read},
    {"CSV", results_csv_matches, results_csv_read},
    {"JMH's table", jmh_text_matches, jmh_text_read},
    {"cargo bench", criterion_text_matches, criterion_text_read},
    {"Go benchmarks", go_benchmark_matches, go_benchmark_read},
    {"perf stat", perf_stat_matches, perf_stat_read},
};

// Google Benchmark and Python write NaN and Infinity, which JSON does not have.
static bool decode_json(ResultReading *reading, GError **error) {
    const char *start = reading->text + strspn(reading->text, " \t\n");
    // A log may begin with a bracket too, as in "[INFO]".
    const char *element = *start == '[' ? start + 1 + strspn(start + 1, " \t\n") : "";
    bool is_json = *start == '{' || *element == '{' || *element == ']';
    if (!is_json || perf_stat_matches(reading) || go_events_matches(reading) ||
        criterion_messages_match(reading))
        return true;
    g_autoptr(GRegex) not_finite = g_regex_new("(?<=\": )-?(NaN|Infinity|nan|inf)(?=,?$)",
                                               G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autofree char *text =
        g_regex_replace_literal(not_finite, reading->text, -1, 0, "null", 0, error);
    if (!text) return false;
    json_error_t fault;
    reading->json = json_loads(text, JSON_DECODE_INT_AS_REAL, &fault);
    return reading->json || error_set(error, ERROR_BAD_INPUT,
                                      "line %d is not valid JSON (%s); was the file cut short?",
                                      fault.line, fault.text);
}

static bool read_results(ResultReading *reading, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i].name);
        if (!formats[i].matches(reading)) continue;
        reading->file->format = formats[i].name;
        if (formats[i].read == go_benchmark_read && perf_stat_matches(reading))
            reading_warn(reading,
                         "it also holds counts of perf stat, which are left out; have perf "
                         "write them to a file of their own with -o");
        if (!formats[i].read(reading, error)) return false;
        reading_merge_repeats(reading);
        return reading->file->results->len ||
               error_set(error, ERROR_BAD_INPUT, "it is %s, but has no results", formats[i].name);
    }
    if (!*g_strchug(reading->text)) return error_set(error, ERROR_BAD_INPUT, "it is empty");
    return error_set(
        error, ERROR_BAD_INPUT,
        "it is in no format that misscope imports (%s). CSV needs the header "
        "commit,date,benchmark,metric,value, and the first three need their JSON output",
        names->str);
}

ResultFile *result_file_parse(const char *bytes, size_t size_bytes, const char *path,
                              const ResultHints *hints, GError **error) {
    g_autoptr(ResultFile) file = g_new0(ResultFile, 1);
    file->results = g_array_new(false, false, sizeof(Result));
    file->warnings = g_ptr_array_new_with_free_func(g_free);
    file->texts = g_string_chunk_new(4096);
    ResultReading reading = {file, hints, path, NULL, NULL};
    g_autofree char *mended = perf_stat_mend_group_marks(bytes, size_bytes);
    reading.text = text_file_decode(mended ? mended : bytes, size_bytes, error);
    bool is_read = reading.text != NULL;
    if (is_read) file->digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, reading.text, -1);
    is_read = is_read && decode_json(&reading, error) && read_results(&reading, error);
    json_decref(reading.json);
    g_free(reading.text);
    if (is_read) return g_steal_pointer(&file);
    g_prefix_error(error, "%s: ", path);
    return NULL;
}

ResultFile *result_file_read(const char *path, const ResultHints *hints, GError **error) {
    const size_t most_bytes = (size_t)RESULT_FILE_MAX_MIB << 20;
    int cause;
    g_autoptr(GString) bytes = text_file_bytes(path, most_bytes, &cause);
    if (cause)
        error_set(error, ERROR_BAD_INPUT, "cannot read %s: %s", path, g_strerror(cause));
    else if (bytes->len > most_bytes)
        error_set(error, ERROR_BAD_INPUT, "%s: it is larger than %d MiB; import it in parts", path,
                  RESULT_FILE_MAX_MIB);
    else
        return result_file_parse(bytes->str, bytes->len, path, hints, error);
    return NULL;
}

GStrv result_file_expand_paths(char *const *paths, GError **error) {
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (; *paths; paths++) {
        guint count = files->len;
        if (g_file_test(*paths, G_FILE_TEST_IS_DIR))
            criterion_list_estimates(*paths, files);
        else
            g_ptr_array_add(files, g_strdup(*paths));
        if (files->len > count) continue;
        error_set(error, ERROR_BAD_INPUT,
                  "%s is a folder with no results of criterion in it; name the files to import",
                  *paths);
        return NULL;
    }
    g_ptr_array_add(files, NULL);
    return (GStrv)g_ptr_array_free(g_steal_pointer(&files), FALSE);
}

void result_file_free(ResultFile *file) {
    g_array_unref(file->results);
    g_ptr_array_unref(file->warnings);
    g_string_chunk_free(file->texts);
    g_free(file->digest);
    g_free(file);
}
