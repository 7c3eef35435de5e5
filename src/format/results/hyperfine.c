#include "format/results/hyperfine.h"

#include "format/results/entry_names.h"
#include "format/results/json_fields.h"
#include "format/results/spelling.h"

#include <string.h>

enum { NEWEST_SCHEMA = 2 };

bool hyperfine_matches(const ResultReading *reading) {
    return text_field(json_array_get(json_object_get(reading->json, "results"), 0), "command");
}

static Result with_metric(Result result, const char *metric, const char *unit, double value) {
    result.series.metric = metric;
    result.series.unit = unit;
    result.value = value;
    return result;
}

// With --ignore-failure, a command that fails at once looks fast. A signal's code is null.
static void check_exit(Result *result, const json_t *code) {
    if (!code || (json_is_number(code) && json_number_value(code) == 0)) return;
    result->status = RESULT_RUN_FAILED;
    result->message = "the command did not exit with 0";
}

static bool read_first_schema(ResultReading *reading, json_t *entry, Result result,
                              GError **error) {
    size_t index;
    json_t *each;
    json_array_foreach(json_object_get(entry, "exit_codes"), index, each) check_exit(&result, each);
    json_array_foreach(json_object_get(entry, "memory_usage_byte"), index, each) {
        double bytes = json_is_number(each) ? json_number_value(each) : NAN;
        if (!reading_add(reading, with_metric(result, "memory_peak_resident", "B", bytes), true,
                         error))
            return false;
    }
    result.repeats = (uint32_t)json_array_size(json_object_get(entry, "times"));
    Result wall = with_metric(result, "time_wall_clock", "s", number_field(entry, "median"));
    wall.spread = number_field(entry, "stddev");
    // Of these two, the file has only the means.
    return reading_add(reading, wall, true, error) &&
           reading_add(reading, with_metric(result, "time_user", "s", number_field(entry, "user")),
                       true, error) &&
           reading_add(reading,
                       with_metric(result, "time_system", "s", number_field(entry, "system")), true,
                       error);
}

static const char *unit_symbol(const char *unit) {
    return g_strcmp0(unit, "second") == 0 ? "s" : g_strcmp0(unit, "byte") == 0 ? "B" : unit;
}

static bool read_second_schema(ResultReading *reading, json_t *entry, Result result,
                               GError **error) {
    size_t index;
    const char *metric;
    json_t *each, *summaries = json_object_get(entry, "summary");
    json_array_foreach(json_object_get(entry, "measurements"), index, each)
        check_exit(&result, json_object_get(each, "exit_code"));
    if (!json_object_size(summaries))
        return error_set(error, ERROR_BAD_INPUT, "'%s' has no summary", result.series.benchmark);
    json_object_foreach(summaries, metric, each) {
        if (json_is_null(each)) continue; // it was not measured
        result.repeats = count_field(each, "count");
        result.spread = number_field(each, "stddev");
        const char *unit = unit_symbol(text_field(each, "unit"));
        if (!reading_add(reading, with_metric(result, metric, unit, number_field(each, "median")),
                         false, error))
            return false;
    }
    return true;
}

bool hyperfine_read(ResultReading *reading, GError **error) {
    uint32_t schema = count_field(reading->json, "schema_version");
    if (schema > NEWEST_SCHEMA)
        return error_set(error, ERROR_BAD_INPUT,
                         "it has hyperfine's schema %u, and misscope reads up to %d", schema,
                         NEWEST_SCHEMA);
    reading->file->date_s = spelling_optional_date(
        text_field(json_object_get(reading->json, "metadata"), "start_time"));
    size_t index;
    json_t *entries = json_object_get(reading->json, "results"), *entry;
    g_autoptr(GPtrArray) names =
        entry_names(entries, &(EntryLayout){"name", "command", "parameters", true});
    json_array_foreach(entries, index, entry) {
        Result result = {.series.benchmark = names->pdata[index]};
        if (!*result.series.benchmark)
            return error_set(error, ERROR_BAD_INPUT, "a result has no command");
        if (!(schema < 2 ? read_first_schema : read_second_schema)(reading, entry, result, error))
            return false;
    }
    return true;
}
