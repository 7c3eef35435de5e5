// What a benchmark is judged by: an event, its allocations, the wall time or the peak memory.
#pragma once

#include "model/event.h"
#include "profile/judging_terms.h"

#include <glib.h>

typedef enum { METRIC_SIMULATED, METRIC_WALL_TIME, METRIC_PEAK_MEMORY, METRIC_COUNTER } MetricKind;

typedef struct {
    MetricKind kind;
    const char *name;   // its usual one, as the history has it: "cycles", "hardware:cycles"
    const char *event;  // as for -e; NULL if it is no event
    const char *unit;   // "" for a count
    SimEvent simulated; // SIM_NONE for the other kinds, and for those of the heap
    MetricRole role;
} Metric;

// Where the events that a suite names are to come from.
typedef struct {
    const CpuModel *model; // that must have the simulated events
    bool prefers_counters; // so "cycles" means "hardware:cycles"
} MetricSource;

// An array of Metric, none twice. Their names go into `texts`.
GArray *metrics_parse(const char *list, MetricSource source, GStringChunk *texts, GError **error);

// Those of a benchmark that lists none. The last one is its time.
GArray *metrics_default(MetricSource source, GStringChunk *texts, GError **error);

// Whether it is one of profile/heap_events.h. Those are counted under the simulator's clock, so
// they repeat as simulated events do, but only for a whole run.
static inline bool metric_is_of_heap(const Metric *metric) {
    return metric->kind == METRIC_SIMULATED && metric->simulated == SIM_NONE;
}

// Whether it is counted by line, where lines are wanted.
static inline bool metric_has_lines(const Metric *metric) {
    return metric->simulated != SIM_NONE && metric->role != ROLE_BESIDE_TIME;
}
