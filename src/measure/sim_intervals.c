#include "measure/sim_intervals.h"

#include "measure/sim_totals.h"

static void end_interval(const SimProgress *so_far, void *data) {
    SimIntervals *intervals = data;
    const MeasurePlan *plan = intervals->plan;
    Counts *interval =
        sim_totals_between(intervals->totals, plan->model, &intervals->reported, so_far);
    intervals->reported = *so_far;
    if (plan->counts.topdown) interval->topdown = sim_totals_topdown(interval, plan->model);
    if (plan->clear_progress) plan->clear_progress();
    if (plan->counts.on_interval(interval, plan->counts.data))
        g_ptr_array_add(intervals->totals->intervals, interval);
    else
        counts_free(interval);
}

IntervalWatcher sim_intervals_watcher(SimIntervals *intervals) {
    return (IntervalWatcher){intervals->plan->counts.interval_ms, end_interval, intervals};
}
