// misscope.ini: how to build a project, and its benchmarks. docs/regressions.md has the format.
#pragma once

#include "regress/metric.h"

#define SUITE_DEFAULT_PATH "misscope.ini"

// One of the suite's, or a part of one, NAME/PART, which is found when that runs (parts.h). A part
// has the settings of its whole, but only its simulated metrics (but see suite_memory_part()).
typedef struct Benchmark {
    const char *name, *run;
    GArray *metrics;       // Metric: at least one, and none twice
    double threshold;      // as a share: 0.01
    uint32_t repeats;      // of native runs
    uint32_t cpu_count;    // that a simulated run sees
    double sample_percent; // of a simulated run; 0 for all
    double time_limit_s;
    const char *const *only_in; // functions; NULL to count everywhere
    bool has_parts;             // else they are not looked for
    bool checks_clock;          // whether it fits its work to the clock

    const struct Benchmark *whole; // NULL unless it is a part
    GPtrArray *chosen_parts;       // of a whole: NULL, or the names that the user asked for
} Benchmark;

typedef struct {
    const char *build; // or NULL
    double build_time_limit_s;
    char **environment; // NAME=VALUE, or a NAME to take from the user's; never NULL
    GArray *benchmarks; // Benchmark: at least one
    GStringChunk *texts;
    // Private.
    GHashTable *names; // of all the file's benchmarks, also those that were dropped
    GHashTable *parts; // name -> Benchmark, for every part that has been met
    GPtrArray *lists;  // what `only_in` points to
} Suite;

// An error names the file and the line.
Suite *suite_read(const char *path, MetricSource source, GError **error);
Suite *suite_parse(const char *bytes, size_t size_bytes, const char *path, MetricSource source,
                   GError **error);

// Drops the benchmarks that are not named. No names keep all. NAME/PART keeps NAME, and chooses
// that part and those below it, such as NAME/PART/8.
bool suite_select(Suite *suite, char *const *names, GError **error);

// Whether the user wants to see its results.
bool benchmark_is_chosen(const Benchmark *benchmark);

// Whether `name` is `outer`, or that and a slash and more.
bool benchmark_name_covers(const char *outer, const char *name);

// The part NAME/PART of one of the suite's benchmarks, at the same address in every call. If the
// file has a benchmark of that name, the part is NAME/+PART.
const Benchmark *suite_part(const Suite *suite, const Benchmark *whole, const char *part_name);

// What is left of the total of a program that fits its work to the clock: its peak memory. This is
// a part that has the whole's own name, so that it continues the whole's series. NULL if the
// benchmark does not list that metric.
const Benchmark *suite_memory_part(const Suite *suite, const Benchmark *whole);

// Whether suite_part() could give this name.
bool suite_has_part_name(const Suite *suite, const Benchmark *whole, const char *name);

void suite_free(Suite *suite);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suite, suite_free)

static inline Benchmark *suite_benchmark(const Suite *suite, guint index) {
    return &g_array_index(suite->benchmarks, Benchmark, index);
}

// The number of the benchmark whose run gives this one's results.
static inline guint suite_index_of(const Suite *suite, const Benchmark *benchmark) {
    return (guint)((benchmark->whole ? benchmark->whole : benchmark) - suite_benchmark(suite, 0));
}

// Whether `inner` is `outer` or one of its parts.
static inline bool benchmark_covers(const Benchmark *outer, const Benchmark *inner) {
    return inner == outer || inner->whole == outer;
}

static inline const Metric *benchmark_metric(const Benchmark *benchmark, guint index) {
    return &g_array_index(benchmark->metrics, Metric, index);
}

// The first of its metrics that is a native run's time or count, or counts allocations; or NULL.
// These mean nothing for a program that fits its work to the clock.
static inline const Metric *benchmark_timed_metric(const Benchmark *benchmark) {
    for (guint i = 0; i < benchmark->metrics->len; i++) {
        const Metric *metric = benchmark_metric(benchmark, i);
        if (metric->kind == METRIC_WALL_TIME || metric->kind == METRIC_COUNTER ||
            metric_is_of_heap(metric))
            return metric;
    }
    return NULL;
}

// Where an outcome's lines have the cost in this metric, which is one of the benchmark's own.
static inline guint benchmark_line_column(const Benchmark *benchmark, const Metric *metric) {
    guint column = 0;
    for (const Metric *other = benchmark_metric(benchmark, 0); other < metric; other++)
        column += metric_has_lines(other);
    return column;
}
