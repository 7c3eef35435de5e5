// Turns the results of simulated runs into Counts.
#pragma once

#include "engine/simulation.h"
#include "profile/counts.h"

// Counts of no runs yet, for these EventRequests. They and the options must outlive the Counts.
Counts *sim_totals_new(const GArray *requests, const SimOptions *options, bool deterministic);

// Adds a run, and its threads to those lists of parts that have been started.
void sim_totals_add(Counts *counts, const SimOptions *options, const SimResult *result);

RunCoverage sim_totals_coverage(const SimOptions *options, const SimResult *result);

// Adds each ProgramRegion of a run.
void sim_totals_add_regions(Counts *counts, const CpuModel *model, const SimResult *run,
                            const GPtrArray *regions);

// The estimated cycles of all runs so far as one TopdownBreakdown, or none if there are no cycles.
GArray *sim_totals_topdown(const Counts *counts, const CpuModel *model);
