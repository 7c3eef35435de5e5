#include "format/results/go_benchmark.h"

#include "format/results/go_output.h"
#include "format/results/json_fields.h"
#include "format/results/perf_stat.h"
#include "format/results/spelling.h"

#include <string.h>

// A run that failed may have no result, and is then known by lines that other programs print too.
bool go_benchmark_matches(const ResultReading *reading) {
    if (reading->json || reading_has_line(reading, "\"Action\": ?+\"output\"")) return false;
    return reading_has_line(reading,
                            "^[ \t]*+Benchmark\\S*+[ \t]++\\d++[ \t]++\\S|--- FAIL: Benchmark") ||
           (reading_has_line(reading, "^goos: |^--- FAIL: [A-Z]|^Benchmark\\S*+ *+\t|\\d ns/op\\b|"
                                      "^FAIL\t\\S|^testing\\.\\(\\*B\\)\\.") &&
            !perf_stat_matches(reading));
}

bool go_benchmark_read(ResultReading *reading, GError **error) {
    g_autoptr(GoOutput) output = go_output_new(reading, NULL);
    char *rest = reading->text;
    for (unsigned number = 1; rest; number++)
        if (!go_output_read_line(output, strsep(&rest, "\n"), number, error)) return false;
    return go_output_finish(output, error);
}

bool go_events_matches(const ResultReading *reading) {
    return reading_has_line(reading, "^{(\"\\w++\": ?+\"[^\"]*+\", ?+){0,4}\"Action\": ?+\"");
}

// The events of several packages may alternate, and one line of output may come in several events.
typedef struct {
    GoOutput *output;
    GString *line; // what has come of the next one
} PackageStream;

static void stream_free(void *data) {
    PackageStream *stream = data;
    go_output_free(stream->output);
    g_string_free(stream->line, true);
    g_free(stream);
}

typedef struct {
    ResultReading *reading;
    GPtrArray *streams;
    GHashTable *by_package;
    unsigned line_number;
} GoEventReader;

static PackageStream *stream_of(GoEventReader *events, const char *package) {
    package = g_string_chunk_insert_const(events->reading->file->texts, package ? package : "");
    PackageStream *stream = g_hash_table_lookup(events->by_package, package);
    if (stream) return stream;
    stream = g_new(PackageStream, 1);
    *stream = (PackageStream){go_output_new(events->reading, package), g_string_new(NULL)};
    g_ptr_array_add(events->streams, stream);
    g_hash_table_insert(events->by_package, (void *)package, stream);
    return stream;
}

static bool end_line(const GoEventReader *events, PackageStream *stream, GError **error) {
    bool is_read =
        go_output_read_line(stream->output, stream->line->str, events->line_number, error);
    g_string_truncate(stream->line, 0);
    return is_read;
}

static bool read_event(GoEventReader *events, const json_t *event, GError **error) {
    ResultFile *file = events->reading->file;
    if (!file->date_s) file->date_s = spelling_optional_date(text_field(event, "Time"));
    const char *action = text_field(event, "Action");
    PackageStream *stream = stream_of(events, text_field(event, "Package"));
    if (g_strcmp0(action, "fail") == 0 && !text_field(event, "Test"))
        return end_line(events, stream, error) && go_output_finish_failed(stream->output, error);
    const json_t *output =
        g_strcmp0(action, "output") == 0 ? json_object_get(event, "Output") : NULL;
    for (size_t i = 0; i < json_string_length(output); i++) {
        char character = json_string_value(output)[i];
        if (character == '\n' && !end_line(events, stream, error)) return false;
        if (character != '\n' && character != '\0') g_string_append_c(stream->line, character);
    }
    return true;
}

// Before Go 1.24, the go command writes of a build that failed in plain lines among the events.
static bool read_event_line(GoEventReader *events, char *line, GError **error) {
    if (*line != '{')
        return go_output_read_line(stream_of(events, NULL)->output, line, events->line_number,
                                   error);
    json_error_t fault;
    json_t *event = json_loads(line, JSON_ALLOW_NUL, &fault);
    bool is_read = event ? read_event(events, event, error)
                         : error_set(error, ERROR_BAD_INPUT,
                                     "line %u is not valid JSON (%s); was the file cut short?",
                                     events->line_number, fault.text);
    json_decref(event);
    return is_read;
}

bool go_events_read(ResultReading *reading, GError **error) {
    g_autoptr(GPtrArray) streams = g_ptr_array_new_with_free_func(stream_free);
    g_autoptr(GHashTable) by_package = g_hash_table_new(NULL, NULL);
    GoEventReader events = {reading, streams, by_package, 0};
    for (char *rest = reading->text; rest;) {
        events.line_number++;
        if (!read_event_line(&events, strsep(&rest, "\n"), error)) return false;
    }
    for (guint i = 0; i < streams->len; i++) {
        PackageStream *stream = streams->pdata[i];
        if (!end_line(&events, stream, error) || !go_output_finish(stream->output, error))
            return false;
    }
    return true;
}
