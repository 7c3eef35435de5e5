// Estimates a run's totals from its sample, with their intervals. docs/internals/sample-method.md
// has the method. These are for a result whose coverage is partial.
#pragma once

#include "engine/simulation.h"

// The weights make the sample stand for about as many instructions as the window had. This scales
// the counts of the run and of its threads so that it stands for exactly those.
void sample_estimate_totals(SimResult *result);

typedef struct {
    uint64_t low, high;
} EstimateInterval;

// The 95% interval of an event's total, after that.
EstimateInterval sample_estimate_interval(const SimResult *result, const CpuModel *model,
                                          SimEvent event);

// The page faults that are known to be missing from the total, if they are many; or else 0.
uint64_t sample_missed_faults(const SimResult *result);
