// Decides between candidates on the clock, in runs that alternate and have the machine to
// themselves.
#pragma once

#include "analysis/statistics.h"
#include "tune/evaluator.h"

// Speed-ups are the base's figure divided by the candidate's.
typedef struct {
    double screened; // by the metric; NAN if that was not measured
    Ratio timed;     // if there were runs
    unsigned runs;
    double base_s, candidate_s; // medians
} Speedup;

// How many runs each candidate gets. Between the two, timing stops once the intervals are narrow.
typedef struct {
    unsigned least, most;
} RunRange;

enum { RACE_RUNS_PER_FINALIST = 6 }; // on average

// The fastest of some Candidates. The slower half drops out after each heat.
Candidate *race_finalists(Evaluator *evaluator, const GPtrArray *finalists);

// Times Candidates against the base, and chooses one. They come simplest first, and an earlier one
// stands unless a later one is clearly faster twice. With no runs, the first is chosen. NULL if all
// are rejected.
Candidate *race_confirm(Evaluator *evaluator, TuneInput input, const GPtrArray *contenders,
                        RunRange runs, Speedup *speedup);

// Whether the whole interval shows a gain, and its middle is past the threshold.
bool race_is_clear_gain(Ratio speedup, double threshold);
