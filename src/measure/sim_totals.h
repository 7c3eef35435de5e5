// Turns the results of simulated runs into Counts.
#pragma once

#include "engine/simulation.h"
#include "profile/counts.h"

// Counts of no runs yet, for these EventRequests. They and the options must outlive the Counts.
Counts *sim_totals_new(const GArray *requests, const SimOptions *options, bool deterministic);

// Adds a run, and its threads to those lists of parts that have been started.
void sim_totals_add(Counts *counts, const SimOptions *options, const SimResult *result);

RunCoverage sim_totals_coverage(const SimOptions *options, const SimResult *result);

// New counts of one interval, with the events of `totals`, to which no run has been added yet.
Counts *sim_totals_between(const Counts *totals, const CpuModel *model, const SimProgress *start,
                           const SimProgress *end);

// Adds each ProgramRegion of a run.
void sim_totals_add_regions(Counts *counts, const CpuModel *model, const SimResult *run,
                            const GPtrArray *regions);

// The estimated cycles of all runs so far as one TopdownBreakdown, or none if there are no cycles.
GArray *sim_totals_topdown(const Counts *counts, const CpuModel *model);
