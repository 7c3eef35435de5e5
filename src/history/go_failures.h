// Relates the failures in `go test -bench` output to the results of the same benchmarks.
//
// Go often reports a failure with only part of the benchmark's name, or with no package or machine
// (format/results/go_name.h says why). So each result is filed under several *scopes*: its name and
// parts of it, each with and without its package and its machine. A failure is looked up in the one
// scope that it names.
#pragma once

#include "format/results/result.h"

// Whether a failure in this series may be Go's.
bool go_is_failure_series(const SeriesKey *key);

// The series in which Go's failures could belong.
typedef struct GoSeries GoSeries;

GoSeries *go_series_new(void);
void go_series_free(GoSeries *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GoSeries, go_series_free)

// Ignores a series that is not Go's. The key's text must outlast `all`.
void go_series_add(GoSeries *all, const SeriesKey *key, void *data);

// The data of the one series that has the failure's benchmark, or NULL if none or several have.
void *go_series_find(const GoSeries *all, const SeriesKey *failure);

// The newest commit at which each benchmark, each parent and each package had a result.
typedef struct GoSuccesses GoSuccesses;

GoSuccesses *go_successes_new(void);
void go_successes_free(GoSuccesses *successes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GoSuccesses, go_successes_free)

void go_successes_add(GoSuccesses *successes, const SeriesKey *key, uint32_t commit);

// Whether what failed at `commit` has had a result at a later one.
bool go_successes_clear_failure(const GoSuccesses *successes, const SeriesKey *failure,
                                uint32_t commit);
