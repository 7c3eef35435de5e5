#include "format/results/google_benchmark.h"

#include "base/numbers.h"
#include "format/results/entry_names.h"
#include "format/results/json_fields.h"
#include "format/results/spelling.h"

#include <string.h>

// Every other number of an entry is a metric: a time, or a counter.
static const char *const not_metrics[] = {"family_index",
                                          "per_family_instance_index",
                                          "repetitions",
                                          "repetition_index",
                                          "threads",
                                          "iterations",
                                          NULL};
static const char *const times[] = {"real_time", "cpu_time", NULL};
static const char *const sizes[] = {"max_bytes_used", "total_allocated_bytes", "net_heap_growth",
                                    NULL};

bool google_benchmark_matches(const ResultReading *reading) {
    return json_is_array(json_object_get(reading->json, "benchmarks"));
}

// NAN if it is missing or has an unknown unit.
static double time_in_ns(const json_t *entry, const char *field) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    const char *unit = text_field(entry, "time_unit");
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (strcmp(unit ? unit : "ns", units[i]) == 0)
            return number_field(entry, field) * pow(1000, (double)i);
    return NAN;
}

static bool add_entry(ResultReading *reading, json_t *entry, Result result, GError **error) {
    if (json_is_true(json_object_get(entry, "skipped"))) {
        reading_warn(reading, "%s was skipped, so it has no result", result.series.benchmark);
        return true;
    }
    if (json_is_true(json_object_get(entry, "error_occurred"))) {
        result.status = RESULT_RUN_FAILED;
        result.message = text_field(entry, "error_message");
    }
    for (const char *const *time = times; *time; time++) {
        result.series.metric = *time;
        result.series.unit = "ns";
        result.value = time_in_ns(entry, *time);
        if (!reading_add(reading, result, true, error)) return false;
    }
    // A failure goes only into the times. A counter might never come again, and so never pass.
    if (result.status != RESULT_OK) return true;
    const char *name;
    json_t *value;
    json_object_foreach(entry, name, value) {
        if (json_is_null(value)) reading_warn_not_a_number(reading, result.series.benchmark, name);
        if (!json_is_number(value) || g_strv_contains(not_metrics, name) ||
            g_strv_contains(times, name))
            continue;
        result.series.metric = name;
        result.series.unit = g_strv_contains(sizes, name)            ? "B"
                             : strcmp(name, "bytes_per_second") == 0 ? "B/s"
                                                                     : NULL;
        result.value = json_number_value(value);
        if (!reading_add(reading, result, false, error)) return false;
    }
    return true;
}

// An instance is read from the best kind of entry that it has. With
// --benchmark_report_aggregates_only it has no repetitions, and old versions wrote no median.
typedef enum {
    ENTRY_FIT,
    ENTRY_OTHER_AGGREGATE,
    ENTRY_MEAN,
    ENTRY_MEDIAN,
    ENTRY_REPETITION
} BenchmarkEntryKind;

typedef struct {
    json_t *json;
    BenchmarkEntryKind kind;
    const char *name; // of its instance; equal names are one pointer
    // These tell instances of one name apart, in the order in which they were registered.
    uint32_t order[4];
} BenchmarkEntry;

// Before there was a run_type, only a suffix told an aggregate, and a _mean came with a _stddev.
static BenchmarkEntryKind kind_of(const json_t *entry, GHashTable *names, size_t *name_length) {
    const char *name = text_field(entry, "name"), *type = text_field(entry, "run_type");
    const char *run_name = text_field(entry, "run_name"), *suffix = strrchr(name, '_');
    *name_length = strlen(name);
    if (!suffix || (type && strcmp(type, "aggregate") != 0)) return ENTRY_REPETITION;
    if (run_name && g_str_has_prefix(name, run_name) && name[strlen(run_name)] == '_')
        suffix = name + strlen(run_name);
    g_autofree char *deviation = g_strdup_printf("%.*s_stddev", (int)(suffix - name), name);
    bool is_usual = g_strv_contains((const char *[]){"_mean", "_median", "_stddev", NULL}, suffix);
    bool is_fit = g_strv_contains((const char *[]){"_BigO", "_RMS", NULL}, suffix);
    if (!type && !is_fit && !(is_usual && g_hash_table_contains(names, deviation)))
        return ENTRY_REPETITION;
    *name_length = (size_t)(suffix - name);
    if (is_fit) return ENTRY_FIT;
    if (strcmp(suffix, "_median") == 0) return ENTRY_MEDIAN;
    return strcmp(suffix, "_mean") == 0 ? ENTRY_MEAN : ENTRY_OTHER_AGGREGATE;
}

// Older versions number only the repetitions. There, one that comes again is another instance's.
static uint32_t earlier_namesakes(const json_t *entry, GHashTable *counts) {
    if (json_object_get(entry, "family_index") ||
        !(json_object_get(entry, "repetition_index") || json_object_get(entry, "aggregate_name")))
        return 0;
    char *key = g_strdup_printf("%u %u %s", count_field(entry, "repetition_index"),
                                count_field(entry, "threads"), text_field(entry, "name"));
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key));
    g_hash_table_insert(counts, key, GUINT_TO_POINTER(count + 1));
    return count;
}

// The entries but the fits of complexity, as BenchmarkEntry.
static GArray *list_entries(ResultReading *reading, GError **error) {
    json_t *all = json_object_get(reading->json, "benchmarks"), *json;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t index, length;
    json_array_foreach(all, index, json) {
        if (!text_field(json, "name")) {
            error_set(error, ERROR_BAD_INPUT, "benchmark number %zu has no name", index + 1);
            return NULL;
        }
        g_hash_table_add(names, (void *)text_field(json, "name"));
    }
    GArray *entries = g_array_new(false, false, sizeof(BenchmarkEntry));
    json_array_foreach(all, index, json) {
        BenchmarkEntryKind kind = kind_of(json, names, &length);
        g_autofree char *name = g_strndup(text_field(json, "name"), length);
        BenchmarkEntry entry = {
            json,
            kind,
            g_string_chunk_insert_const(reading->file->texts, name),
            {count_field(json, "family_index"), count_field(json, "per_family_instance_index"),
             earlier_namesakes(json, counts), MAX(count_field(json, "threads"), 1)}};
        if (kind != ENTRY_FIT) g_array_append_val(entries, entry);
    }
    return entries;
}

static int compare_instances(const BenchmarkEntry *a, const BenchmarkEntry *b) {
    if (a->name != b->name) return strcmp(a->name, b->name);
    for (size_t i = 0; i < G_N_ELEMENTS(a->order); i++)
        if (a->order[i] != b->order[i]) return COMPARE(a->order[i], b->order[i]);
    return 0;
}

static int compare_best_first(const void *left, const void *right) {
    const BenchmarkEntry *a = left, *b = right;
    int order = compare_instances(a, b);
    return order ? order : COMPARE(b->kind, a->kind);
}

bool google_benchmark_read(ResultReading *reading, GError **error) {
    const json_t *context = json_object_get(reading->json, "context");
    reading->file->date_s = spelling_optional_date(text_field(context, "date"));
    g_autoptr(GArray) entries = list_entries(reading, error);
    if (!entries) return false;
    g_array_sort(entries, compare_best_first);
    const BenchmarkEntry *best = NULL;
    guint number = 0;
    for (guint i = 0; i < entries->len; i++) {
        const BenchmarkEntry *entry = &g_array_index(entries, BenchmarkEntry, i);
        if (!best || compare_instances(best, entry) != 0) {
            number = best && best->name == entry->name ? number + 1 : 1;
            best = entry;
        }
        if (best->kind == ENTRY_OTHER_AGGREGATE)
            return error_set(error, ERROR_BAD_INPUT,
                             "'%s' has aggregates, but no repetition, median or mean", best->name);
        if (entry->kind != best->kind) continue;
        g_autofree char *name = entry_numbered_name(entry->name, number);
        Result result = {
            .series = {name, .machine = text_field(context, "host_name")},
            .configuration = text_field(context, "executable"),
            .repeats =
                entry->kind == ENTRY_REPETITION ? 1 : count_field(entry->json, "repetitions"),
        };
        if (!add_entry(reading, entry->json, result, error)) return false;
    }
    return true;
}
