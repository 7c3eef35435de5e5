// Turns the running totals of a simulation into the intervals of a CountsPlan.
#pragma once

#include "measure/measure.h"

typedef struct {
    const MeasurePlan *plan;
    Counts *totals;       // which has the events, and gets the intervals that the plan keeps
    SimProgress reported; // the end of the last interval; zero at first
} SimIntervals;

// `intervals` must outlive the run. If the plan has none, the watcher asks for nothing.
IntervalWatcher sim_intervals_watcher(SimIntervals *intervals);
