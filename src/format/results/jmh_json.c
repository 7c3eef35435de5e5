#include "format/results/jmh_json.h"

#include "base/summaries.h"
#include "format/results/jmh_score.h"
#include "format/results/json_fields.h"

#include <string.h>

// If every benchmark fails, JMH writes an empty list.
bool jmh_json_matches(const ResultReading *reading) {
    return json_is_array(reading->json) &&
           (!json_array_size(reading->json) ||
            json_object_get(json_array_get(reading->json, 0), "primaryMetric"));
}

// The raw data has a list for each fork, with the score of each iteration.
static void read_metric(const json_t *metric, Result *result) {
    g_autoptr(GArray) scores = g_array_new(false, false, sizeof(double));
    size_t i, j;
    const json_t *fork, *score;
    json_array_foreach(json_object_get(metric, "rawData"), i, fork) {
        json_array_foreach(fork, j, score) {
            double value = json_number_value(score);
            if (json_is_number(score)) g_array_append_val(scores, value);
        }
    }
    result->series.unit = text_field(metric, "scoreUnit");
    result->value = number_field(metric, "score");
    result->repeats = scores->len;
    result->spread = scores->len ? summary_deviation((double *)scores->data, scores->len) : 0;
}

// "JDK 21, options 5d41": what tells two runs at one commit apart. The options may hold secrets, so
// only their digest is kept.
static char *variant_of(const json_t *entry) {
    const char *version = text_field(entry, "jdkVersion");
    if (!version) return NULL;
    if (g_str_has_prefix(version, "1.")) version += strlen("1.");
    const json_t *arguments = json_object_get(entry, "jvmArgs");
    g_autofree char *options =
        json_array_size(arguments) ? json_dumps(arguments, JSON_COMPACT) : NULL;
    g_autofree char *digest =
        options ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, options, -1) : NULL;
    return g_strdup_printf("JDK %.*s%s%.6s", (int)strspn(version, G_CSET_DIGITS), version,
                           digest ? ", options " : "", digest ? digest : "");
}

// A new virtual machine is a new compiler. This is the one line of a toolchain that says so.
static char *toolchain_of(const json_t *entry) {
    const char *name = text_field(entry, "vmName"), *version = text_field(entry, "vmVersion");
    if (!version) return NULL;
    g_autofree char *both = g_strdelimit(g_strjoin(" ", version, name, NULL), "\t\n", ' ');
    return g_strconcat("JVM\t\t", both, "\n", NULL);
}

static bool add_entry(ResultReading *reading, const json_t *entry, GError **error) {
    g_autoptr(GPtrArray) parameters = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *variant = variant_of(entry), *toolchain = toolchain_of(entry);
    JmhScore score = {
        text_field(entry, "benchmark"), NULL,
        text_field(entry, "mode"),      parameters,
        count_field(entry, "threads"),  {.configuration = variant, .toolchain = toolchain}};
    const json_t *primary = json_object_get(entry, "primaryMetric");
    if (!score.benchmark || !score.mode || !json_object_get(primary, "score"))
        return error_set(error, ERROR_BAD_INPUT, "it lacks its benchmark, its mode or its score");
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(entry, "params"), name, value) {
        g_autofree char *text = json_is_string(value)
                                    ? g_strdup(json_string_value(value))
                                    : g_strdup_printf("%.15g", json_number_value(value));
        g_ptr_array_add(parameters, g_strconcat(name, "=", text, NULL));
    }
    read_metric(primary, &score.result);
    if (!jmh_score_add(reading, score, error)) return false;
    json_object_foreach(json_object_get(entry, "secondaryMetrics"), score.secondary, value) {
        read_metric(value, &score.result);
        if (!jmh_score_add(reading, score, error)) return false;
    }
    return true;
}

bool jmh_json_read(ResultReading *reading, GError **error) {
    size_t index;
    const json_t *entry;
    json_array_foreach(reading->json, index, entry) {
        if (add_entry(reading, entry, error)) continue;
        g_prefix_error(error, "entry number %zu: ", index + 1);
        return false;
    }
    return true;
}
