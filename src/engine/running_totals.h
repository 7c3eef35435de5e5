// The totals of a run while it goes on, for an observer with a `tick`. Without one, they stay 0.
//
// The stages normally wait for a whole chunk of trace and then for a whole batch, which a server
// may take minutes to fill. So the watching thread also keeps asking them to *flush*: to simulate
// all that has been written, however little. That changes no count.
#pragma once

#include "engine/observer.h"

typedef struct {
    const SimObserver *observer;   // or NULL
    _Atomic uint64_t flush_number; // a new one asks every L1 stage to flush once
    int64_t last_tick_us;          // since the start; the watching thread's

    GMutex lock; // for `so_far`
    SimProgress so_far;
} RunningTotals;

// For the observer stage. The second adds what a thread has gained since its counts were `before`.
void running_totals_add_thread(RunningTotals *totals, const SimThread *thread);
void running_totals_add(RunningTotals *totals, const SimCounts *before, const SimCounts *after);

// The rest is for the watching thread. Its times count from the program's start.

// When the next tick is due, or INT64_MAX. Ticks are at multiples of their period, so that they do
// not drift.
int64_t running_totals_due_us(const RunningTotals *totals);

// Calls the observer if that is due. `counted` is NULL, or all the instructions so far of a run in
// which the recorder only counts them.
void running_totals_tick(RunningTotals *totals, int64_t now_us, bool is_before_window,
                         const uint64_t *counted);
