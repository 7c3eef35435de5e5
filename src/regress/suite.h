// misscope.ini: how to build a project, and its benchmarks. docs/regressions.md has the format.
#pragma once

#include "model/event.h"

#include <glib.h>

#define SUITE_DEFAULT_PATH "misscope.ini"

typedef enum { METRIC_SIMULATED, METRIC_WALL_TIME, METRIC_PEAK_MEMORY, METRIC_COUNTER } MetricKind;

typedef struct {
    MetricKind kind;
    const char *name;  // its usual one, as the history has it: "cycles", "hardware:cycles"
    const char *event; // as for -e; NULL if it is no event
    const char *unit;  // "" for a count
    SimEvent simulated;
} Metric;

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

typedef struct {
    const CpuModel *model; // that must have the simulated events
    bool prefers_counters; // so "cycles" means "hardware:cycles"
} SuiteSource;

// An error names the file and the line.
Suite *suite_read(const char *path, SuiteSource source, GError **error);
Suite *suite_parse(const char *bytes, size_t size_bytes, const char *path, SuiteSource source,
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

// The words that run a command line: its own, or /bin/sh's where it needs a shell.
char **suite_command_words(const char *command);
