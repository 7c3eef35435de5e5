#include "format/results/reading.h"

#include "base/numbers.h"
#include "base/summaries.h"
#include "format/results/unit.h"

#include <math.h>
#include <string.h>

// Replaces the text with the file's own copy, so that equal texts are one pointer.
static void keep(ResultReading *reading, const char **text) {
    *text = *text && **text ? g_string_chunk_insert_const(reading->file->texts, *text) : "";
}

static bool names_a_rate(const char *name) {
    static const char *const endings[] = {
        "/s",    "/sec",  "per_second", "per second", "throughput", "ipc",    "fps",
        "flops", "score", "per_sec",    "per_s",      "bandwidth",  "speedup"};
    const char *last_word = name + strlen(name);
    while (last_word > name && !strchr(" _-(", last_word[-1])) last_word--;
    if (unit_is_rate(name) || unit_is_rate(last_word)) return true;
    size_t length = strlen(name);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (length >= strlen(endings[i]) &&
            g_ascii_strcasecmp(name + length - strlen(endings[i]), endings[i]) == 0)
            return true;
    return false;
}

bool reading_add(ResultReading *reading, Result result, bool knows_direction, GError **error) {
    const double largest = 1e100; // so that no sum or square overflows
    SeriesKey *key = &result.series;
    const char **texts[] = {&key->benchmark,  &key->metric,          &key->unit,
                            &key->machine,    &key->cpu_model,       &result.commit.subject,
                            &result.message,  &result.configuration, &key->model_revision,
                            &result.toolchain};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) keep(reading, texts[i]);
    if (result.commit.hash) keep(reading, &result.commit.hash);
    if (!*key->benchmark || !*key->metric)
        return error_set(error, ERROR_BAD_INPUT, "a %s has no name",
                         *key->benchmark ? "metric" : "benchmark");
    if (result.status == RESULT_OK && !(fabs(result.value) < largest))
        return error_set(error, ERROR_BAD_INPUT,
                         "the %s of '%s' is missing, or not a number below %g", key->metric,
                         key->benchmark, largest);
    if (!knows_direction && !unit_is_time(key->unit) &&
        (names_a_rate(key->metric) || names_a_rate(key->unit)))
        key->better = HIGHER_IS_BETTER;
    result.has_default_direction = !knows_direction && key->better == LOWER_IS_BETTER;
    if (key->origin == ORIGIN_NONE) key->origin = ORIGIN_MEASURED;
    result.repeats = MAX(result.repeats, 1);
    g_array_append_val(reading->file->results, result);
    return true;
}

// These two compare pointers, since reading_add() has made equal texts one.
static guint hash_identity(const void *data) {
    const Result *result = data;
    const void *parts[] = {result->commit.hash,
                           result->series.benchmark,
                           result->series.metric,
                           result->configuration,
                           result->series.machine,
                           result->series.cpu_model,
                           unit_named(result->series.unit).dimension};
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = (hash + (uintptr_t)parts[i]) * HASH_MULTIPLIER;
    return (guint)(hash >> 32);
}

static gboolean are_repeats(const void *left, const void *right) {
    const Result *one = left, *other = right;
    const SeriesKey *a = &one->series, *b = &other->series;
    return one->commit.hash == other->commit.hash && one->configuration == other->configuration &&
           a->benchmark == b->benchmark && a->metric == b->metric &&
           (a->unit == b->unit || unit_named(a->unit).dimension == unit_named(b->unit).dimension) &&
           comparable_origin(a->origin) == comparable_origin(b->origin) &&
           a->machine == b->machine && a->cpu_model == b->cpu_model &&
           a->model_revision == b->model_revision;
}

// `values` maps the first of some repeats to the values of all of them, once there are two.
static void merge_repeat(Result *first, const Result *repeat, GHashTable *values) {
    GArray *its = g_hash_table_lookup(values, first);
    if (!its) {
        its = g_array_new(false, false, sizeof(double));
        g_array_append_val(its, first->value);
        g_hash_table_insert(values, first, its);
    }
    double value = unit_convert(repeat->value, unit_named(repeat->series.unit),
                                unit_named(first->series.unit));
    g_array_append_val(its, value);
    if (repeat->series.origin == ORIGIN_SCALED) first->series.origin = ORIGIN_SCALED;
    first->repeats += repeat->repeats;
    if (first->status != RESULT_OK) return;
    first->status = repeat->status;
    first->message = repeat->message;
}

static void summarise(void *key, void *value, G_GNUC_UNUSED void *data) {
    Result *result = key;
    g_autoptr(GArray) values = value;
    if (result->status != RESULT_OK) return;
    result->spread = summary_deviation((double *)values->data, values->len);
    result->value = summary_median((double *)values->data, values->len);
}

void reading_merge_repeats(ResultReading *reading) {
    Result *results = (Result *)reading->file->results->data;
    g_autoptr(GHashTable) firsts = g_hash_table_new(hash_identity, are_repeats);
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    guint kept = 0;
    for (guint i = 0; i < reading->file->results->len; i++) {
        Result *first = g_hash_table_lookup(firsts, &results[i]);
        if (first) {
            merge_repeat(first, &results[i], values);
            continue;
        }
        results[kept] = results[i];
        g_hash_table_add(firsts, &results[kept++]);
    }
    g_hash_table_foreach(values, summarise, NULL);
    g_array_set_size(reading->file->results, kept);
}

void reading_warn(ResultReading *reading, const char *format, ...) {
    enum { MOST_WARNINGS = 20 };
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    GPtrArray *warnings = reading->file->warnings;
    if (warnings->len > MOST_WARNINGS ||
        g_ptr_array_find_with_equal_func(warnings, text, g_str_equal, NULL))
        return;
    g_ptr_array_add(warnings, warnings->len < MOST_WARNINGS
                                  ? g_steal_pointer(&text)
                                  : g_strdup("there are more warnings, which are not shown"));
}

void reading_warn_not_a_number(ResultReading *reading, const char *benchmark, const char *metric) {
    reading_warn(reading, "the %s of %s is not a finite number, so it is left out", metric,
                 benchmark);
}

bool reading_is_incidental(const char *name) {
    // The first words must be the whole name. The others may end one, as in "CI job id".
    static const char pattern[] =
        "^(?:[#\\s]*|unnamed.*|no\\.?|nr\\.?|number|i|id|index|row|seq|min|max|mean|median|avg|"
        "average|"
        "error|range|ci|time|duration|elapsed|date|user|message|pid|"
        "(?:.*[ _-])?(?:(?:run|repeat|rep|repetition|replicate|trial|iteration|iter|sample|round|"
        "attempt|job|pipeline|build(?=.))(?:[ _-]?(?:id|no\\.?|nr\\.?|num|number|index|idx|#))?|"
        "notes?|comments?|remarks?|author|url|link|timestamp|seed|"
        "std[ _.-]*(?:dev|err)?|sd|deviation|variance|spread|cv|mad|iqr))$";
    return g_regex_match_simple(pattern, name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

bool reading_has_line(const ResultReading *reading, const char *pattern) {
    return g_regex_match_simple(pattern, reading->text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}
