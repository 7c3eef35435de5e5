// `misscope tune`: screens by the metric, explores from there on the clock, races the finalists,
// reduces the fastest to the flags that matter, and confirms that against the base in fresh runs.
#pragma once

#include "tune/race.h"

enum { TUNING_RUNS_AUTO = -1 };

typedef struct {
    uint32_t seed;
    int runs; // of each side when confirming; with 0 the metric alone decides
} TuningOptions;

// It points into the evaluator.
typedef struct {
    const Candidate *candidate; // the winner, or else what came closest, or NULL
    bool wins;
    bool clock_decides;
    bool is_reduced; // the budget allowed dropping every flag that does not matter
    Speedup speedups[INPUT_COUNT];
    bool overfits;
} Tuning;

// See evaluator_finish() for failures.
Tuning tuning_run(Evaluator *evaluator, const TuningOptions *options);
