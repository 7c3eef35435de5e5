#include "format/results/pytest_benchmark.h"

#include "format/results/entry_names.h"
#include "format/results/json_fields.h"
#include "format/results/spelling.h"

#include <string.h>

bool pytest_benchmark_matches(const ResultReading *reading) {
    return json_object_get(reading->json, "machine_info") &&
           json_object_get(reading->json, "benchmarks");
}

// Outside a repository, the id is a word such as "unversioned".
static Commit read_commit(const json_t *info) {
    const char *hash = text_field(info, "id");
    int64_t date_s = spelling_optional_date(text_field(info, "time"));
    bool is_hash = hash && *hash && !hash[strspn(hash, "0123456789abcdef")];
    return is_hash && date_s ? (Commit){.hash = hash, .date_s = date_s} : (Commit){0};
}

// "CPython 3.11". A patch release does not make another variant.
static char *name_python(const json_t *machine) {
    const char *implementation = text_field(machine, "python_implementation");
    const char *version = text_field(machine, "python_version");
    if (!implementation || !version) return NULL;
    const char *minor = strchr(version, '.'), *patch = minor ? strchr(minor + 1, '.') : NULL;
    return g_strdup_printf("%s %.*s", implementation, patch ? (int)(patch - version) : INT_MAX,
                           version);
}

bool pytest_benchmark_read(ResultReading *reading, GError **error) {
    const json_t *machine = json_object_get(reading->json, "machine_info");
    const json_t *cpu = json_object_get(machine, "cpu");
    const char *brand = text_field(cpu, "brand_raw");
    reading->file->date_s = spelling_optional_date(text_field(reading->json, "datetime"));
    g_autofree char *python = name_python(machine);
    Result result = {
        .configuration = python,
        .commit = read_commit(json_object_get(reading->json, "commit_info")),
        .series = {.metric = "time",
                   .unit = "s",
                   .machine = text_field(machine, "node"),
                   .cpu_model = brand ? brand : text_field(cpu, "brand")},
    };
    size_t index;
    json_t *entries = json_object_get(reading->json, "benchmarks"), *entry;
    g_autoptr(GPtrArray) names =
        entry_names(entries, &(EntryLayout){"fullname", NULL, "params", false});
    json_array_foreach(entries, index, entry) {
        const json_t *stats = json_object_get(entry, "stats");
        result.series.benchmark = names->pdata[index];
        result.value = number_field(stats, "median");
        result.spread = number_field(stats, "stddev");
        result.repeats = count_field(stats, "rounds");
        if (!reading_add(reading, result, true, error)) return false;
    }
    return true;
}
