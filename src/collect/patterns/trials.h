// Tries fixes for the instructions that wait most for memory, without running the program again.
//
// A *trial* simulates an excerpt of the run twice (rerun.h): as it was, and with one change to the
// data that such an instruction accesses. The changes are those that need no source:
//
//     huge pages   the data lies on them
//     pad          each row or element is a line longer
//     pack         each element has only the bytes that the excerpt uses
//     prefetch     each access is prefetched some accesses before
//
// Whether a change is good advice is for analysis/explain to say.
#pragma once

#include "collect/patterns/excerpts.h"

typedef struct {
    const CpuModel *model;
    Sites *sites; // of all threads. Each that has a pattern in the profile names its instruction
    const GPtrArray *excerpts;
    const GArray *huge_pages; // uint64_t: the numbers of those that the program has used
} TrialEvidence;

// Adds ProfileTrials. A longer run gets more of them.
void trials_run(const TrialEvidence *evidence, Profile *profile);
