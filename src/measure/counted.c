#include "measure/counted.h"

#include "base/error.h"
#include "collect/pmu/counting.h"
#include "collect/pmu/topdown.h"
#include "measure/measurement.h"

static bool check_every_event_has_a_value(const Counts *counts, GError **error) {
    for (guint i = 0; i < counts->shown; i++) {
        const Count *count = counts_event(counts, i);
        if (count->origin == ORIGIN_NONE)
            return error_set(error, ERROR_FAILED, "cannot count %s: %s", count->name,
                             count->reason);
    }
    return true;
}

static bool count_runs(const MeasurePlan *plan, Measurement *measurement, GError **error) {
    for (unsigned run = 1; run <= MAX(plan->counts.runs, 1); run++) {
        TargetResult result;
        if (!counting_run(measurement->counting, &result, error)) return false;
        if (!measurement_end_native_run(measurement, plan, run, &result)) break;
        if (!result.was_counted) warnings_add(&measurement->warnings, NEVER_ENABLED_WARNING);
        counting_add_warnings(measurement->counting, &measurement->warnings);
        counting_add(measurement->counting, measurement->counts);
        if (result.signal || result.interrupted) break;
    }
    return true;
}

typedef struct {
    const CountsPlan *plan;
    const Topdown *topdown;
    GPtrArray *kept;
} Intervals;

static void pass_on_interval(Counts *interval, void *data) {
    const Intervals *intervals = data;
    if (intervals->topdown) interval->topdown = topdown_breakdowns(intervals->topdown, interval);
    if (intervals->plan->on_interval(interval, intervals->plan->data))
        g_ptr_array_add(intervals->kept, interval);
    else
        counts_free(interval);
}

bool measure_counted(const MeasurePlan *plan, Measurement *measurement, GError **error) {
    Intervals intervals = {.plan = &plan->counts, .topdown = measurement->topdown};
    CountingOptions options = {
        .events = measurement->hardware_events,
        .events_chosen = plan->events || plan->counts.topdown,
        .target = &plan->target,
        .split_kernel = plan->counts.split_kernel,
        .interval_ms = plan->counts.interval_ms,
        .on_interval = pass_on_interval,
        .data = &intervals,
    };
    if (!(measurement->counting = counting_new(&options, error))) return false;
    Counts *counts = measurement->counts = counting_new_counts(measurement->counting);
    intervals.kept = counts->intervals;
    for (PartKind kind = 0; kind < PART_KIND_COUNT; kind++)
        if (plan->counts.split[kind]) counts_split(counts, kind);
    if (!count_runs(plan, measurement, error)) return false;
    if (measurement->topdown) counts->topdown = topdown_breakdowns(measurement->topdown, counts);
    return !plan->needs_every_event || measurement->exit_status ||
           check_every_event_has_a_value(counts, error);
}
