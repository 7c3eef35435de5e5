// Decides between binaries on the clock, in runs that alternate and have the machine to themselves.
#pragma once

#include "tune/lab.h"

// Speed-ups are the base's figure divided by the candidate's.
typedef struct {
    double screened; // by the metric; NAN if that was not measured
    Ratio timed;     // if there were runs
    unsigned runs;
    double base_s, candidate_s; // medians
} Speedup;

// Of each side. It stops between the two once the intervals are narrow.
typedef struct {
    unsigned least, most;
} Runs;

enum { RACE_RUNS_PER_FINALIST = 6 }; // on average

// The fastest of some Outcomes. The slower half drops out after each heat.
Outcome *contest_race(Lab *lab, const GPtrArray *finalists);

// Times Outcomes, which come from the simplest, against the base. One stands unless a later one is
// clearly faster twice. With no runs it is the first. NULL if all are rejected.
Outcome *contest_confirm(Lab *lab, Input input, const GPtrArray *contenders, Runs runs,
                         Speedup *speedup);

bool contest_is_clear_gain(const Lab *lab, Ratio speedup);
