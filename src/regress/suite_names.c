// The half of suite.h that deals in names: those that the user chooses, and those of parts.
#include "base/error.h"
#include "base/suggest.h"
#include "regress/suite.h"

#include <string.h>

bool benchmark_name_covers(const char *outer, const char *name) {
    return g_str_has_prefix(name, outer) && strchr("/", name[strlen(outer)]);
}

// A benchmark's own name may have slashes, so the longest that fits is meant.
static Benchmark *benchmark_for(const Suite *suite, const char *name) {
    Benchmark *best = NULL;
    for (guint i = 0; i < suite->benchmarks->len; i++) {
        Benchmark *benchmark = suite_benchmark(suite, i);
        if (benchmark_name_covers(benchmark->name, name) &&
            (!best || strlen(benchmark->name) > strlen(best->name)))
            best = benchmark;
    }
    return best;
}

static bool refuse_name(const Suite *suite, const char *name, GError **error) {
    g_autofree const char **known = g_new0(const char *, suite->benchmarks->len + 1);
    for (guint i = 0; i < suite->benchmarks->len; i++) known[i] = suite_benchmark(suite, i)->name;
    g_autofree char *hint = suggest_names(name, known);
    return error_set(error, ERROR_BAD_INPUT, "the suite has no benchmark '%s'%s", name, hint);
}

bool suite_select(Suite *suite, char *const *names, GError **error) {
    if (!names || !names[0]) return true;
    const char *const *chosen = (const char *const *)names;
    for (char *const *name = names; *name; name++) {
        Benchmark *benchmark = benchmark_for(suite, *name);
        if (!benchmark) return refuse_name(suite, *name, error);
        if (g_strv_contains(chosen, benchmark->name)) continue;
        if (!benchmark->chosen_parts) benchmark->chosen_parts = g_ptr_array_new();
        g_ptr_array_add(benchmark->chosen_parts, g_string_chunk_insert(suite->texts, *name));
    }
    for (guint i = suite->benchmarks->len; i-- > 0;) {
        const Benchmark *benchmark = suite_benchmark(suite, i);
        if (!benchmark->chosen_parts && !g_strv_contains(chosen, benchmark->name))
            g_array_remove_index(suite->benchmarks, i);
    }
    return true;
}

bool benchmark_is_chosen(const Benchmark *benchmark) {
    const GPtrArray *chosen = (benchmark->whole ? benchmark->whole : benchmark)->chosen_parts;
    for (guint i = 0; chosen && i < chosen->len; i++)
        if (benchmark_name_covers(chosen->pdata[i], benchmark->name)) return true;
    return !chosen;
}

static const Benchmark *add_part(const Suite *suite, const Benchmark *whole, const char *name,
                                 MetricKind kind) {
    Benchmark *part = g_memdup2(whole, sizeof *whole);
    part->name = g_string_chunk_insert(suite->texts, name);
    part->whole = whole;
    part->chosen_parts = NULL;
    part->metrics = g_array_new(false, false, sizeof(Metric));
    for (guint i = 0; i < whole->metrics->len; i++)
        if (benchmark_metric(whole, i)->kind == kind &&
            !metric_is_of_heap(benchmark_metric(whole, i)))
            g_array_append_vals(part->metrics, benchmark_metric(whole, i), 1);
    g_hash_table_insert(suite->parts, (void *)part->name, part);
    return part;
}

// Whether the name, which starts with the whole's, belongs to another benchmark of the file: that
// has this name, or could have a part of this name.
static bool is_another_benchmarks(const Suite *suite, const Benchmark *whole, const char *name) {
    g_autofree char *start = g_strdup(name);
    for (char *end = start + strlen(start); end > start + strlen(whole->name);
         end = strrchr(start, '/')) {
        *end = '\0';
        if (g_hash_table_contains(suite->names, start)) return true;
    }
    return false;
}

const Benchmark *suite_part(const Suite *suite, const Benchmark *whole, const char *part_name) {
    g_autoptr(GString) name = g_string_new("");
    g_string_printf(name, "%s/%s", whole->name, part_name);
    while (is_another_benchmarks(suite, whole, name->str))
        g_string_insert_c(name, (gssize)strlen(whole->name) + 1, '+');
    const Benchmark *part = g_hash_table_lookup(suite->parts, name->str);
    return part ? part : add_part(suite, whole, name->str, METRIC_SIMULATED);
}

const Benchmark *suite_memory_part(const Suite *suite, const Benchmark *whole) {
    const Benchmark *part = g_hash_table_lookup(suite->parts, whole->name);
    if (!part) part = add_part(suite, whole, whole->name, METRIC_PEAK_MEMORY);
    return part->metrics->len ? part : NULL;
}

bool suite_has_part_name(const Suite *suite, const Benchmark *whole, const char *name) {
    return benchmark_name_covers(whole->name, name) && strcmp(whole->name, name) != 0 &&
           !is_another_benchmarks(suite, whole, name);
}
