// misscope.ini: how to build a project, and its benchmarks. docs/regressions.md has the format.
#pragma once

#include "regress/metric.h"

#define SUITE_DEFAULT_PATH "misscope.ini"

typedef struct {
    const char *name, *run;
    GArray *metrics;  // Metric: at least one, and none twice
    double threshold; // as a share: 0.01
    uint32_t repeats; // of native runs
    double time_limit_s;
} Benchmark;

typedef struct {
    const char *build; // or NULL
    double build_time_limit_s;
    char **environment; // NAME=VALUE, or a NAME to take from the user's; never NULL
    GArray *benchmarks; // Benchmark: at least one
    GStringChunk *texts;
} Suite;

// An error names the file and the line.
Suite *suite_read(const char *path, MetricSource source, GError **error);
Suite *suite_parse(const char *bytes, size_t size_bytes, const char *path, MetricSource source,
                   GError **error);

// Drops the benchmarks that are not named. No names keep all.
bool suite_select(Suite *suite, char *const *names, GError **error);

void suite_free(Suite *suite);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suite, suite_free)

static inline Benchmark *suite_benchmark(const Suite *suite, guint index) {
    return &g_array_index(suite->benchmarks, Benchmark, index);
}

static inline const Metric *benchmark_metric(const Benchmark *benchmark, guint index) {
    return &g_array_index(benchmark->metrics, Metric, index);
}
