// Logs one thread's costs by interval of the run, for the profile's timeline.
//
// The hot loop knows nothing of this. When the thread's next batch falls into a new interval, its
// counter's tables are compared with what has been logged. The runs of every block and the
// instructions of every path are logged in full. Of the other costs, there is room only for the
// heaviest. One that is left out stays pending, and is placed in a later interval if it grows.
#pragma once

#include "collect/attribution/thread_counter.h"

// The axis, which all threads of a run share. It moves on by the estimated cycles of each batch of
// any thread, or by its instructions. So it stands still while the program waits, and with one
// thread it is the same in every run.
typedef struct {
    TimelineAxis axis;
    _Atomic uint64_t position;
    _Atomic unsigned shift;                // an interval is 2^shift long
    _Atomic uint64_t rows;                 // in the tables of the running threads
    _Atomic bool is_inexact[SOURCE_COUNT]; // some site's cost was left pending
    _Atomic bool paths_are_inexact;
} IntervalClock;

void interval_clock_init(IntervalClock *clock, bool has_cycles);

typedef struct ThreadIntervals ThreadIntervals;

ThreadIntervals *thread_intervals_new(IntervalClock *clock, ThreadCounter *counter);

// Comes before the counter is given a batch. `counts` are the thread's, up to the end of that
// batch. The clock moves on by what they have gained, unless the batch is excluded.
void thread_intervals_batch(ThreadIntervals *intervals, const SimCounts *counts, bool is_excluded);

// Logs the last interval, and frees it. The logs are in the counter's ThreadCosts.
void thread_intervals_finish(ThreadIntervals *intervals);
