// What a run that switches modes (trace/mode.h) has seen of the program: how much lay in its
// window, and the units of its sample.
#pragma once

#include "model/event.h"
#include "trace/mode.h"

#include <glib.h>

typedef struct {
    SimCounts counts; // without the weight
    SimCounts probe;  // in the warm-up before it
    uint32_t weight;  // 0 if no thread ran in it
} SampleUnit;

typedef struct {
    SamplePlan plan;
    uint32_t openings;
    bool is_partial; // the window went on past the sample's first stratum, so counts must be scaled
    // Instructions, each counted exactly.
    uint64_t in_run, in_window;
    uint64_t traced_in_window;
    uint64_t warm_up; // those that were traced straight before the window opened, each time

    // Not scaled: the window's page faults that were simulated, and those of its gaps that left a
    // page behind.
    uint64_t known_faults, known_fault_cycles;

    // With a sample: SampleUnit. The first stratum comes in pieces that are as long as a unit.
    GArray *first_stratum, *by_stratum;
    uint32_t unit_count; // those of `by_stratum` in which a thread ran
} Coverage;

void coverage_init(Coverage *coverage, const SamplePlan *plan);
void coverage_clear(Coverage *coverage);

// Adds a batch of a thread: what the models found, and the instructions that it only counted.
// `warming` is the thread's own, and starts at 0.
void coverage_add(Coverage *coverage, ThreadMode mode, const SimCounts *simulated, uint64_t counted,
                  uint64_t *warming);
