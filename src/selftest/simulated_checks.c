#include "selftest/simulated_checks.h"

#include "base/error.h"
#include "engine/simulation.h"
#include "measure/measure.h"
#include "model/config/cpu_model_file.h"

#include <misscope.h>

// The sizes of the trials are chosen against this model's caches, which no flush reaches.
#define MODEL "generic"

static char *region_name(const SelftestTrial *trial, bool is_base) {
    return g_strconcat(trial->name, is_base ? " base" : NULL, NULL);
}

__attribute__((noinline)) static void run_in_region(const TrialRun *run, const char *name,
                                                    uint64_t iterations) {
    trial_run_prepare(run);
    misscope_begin(name);
    trial_run_loop(run, iterations);
    misscope_end(name);
}

bool simulated_checks_run_trials(GError **error) {
    for (const SelftestTrial *trial = selftest_trials; trial->name; trial++) {
        g_auto(TrialRun) run = {0};
        g_autofree char *base = region_name(trial, true), *whole = region_name(trial, false);
        if (!trial_run_open(&run, trial, error)) return false;
        run_in_region(&run, base, 1);
        run_in_region(&run, whole, 1 + trial->iterations);
    }
    return true;
}

static uint64_t region_value(const Counts *counts, const SelftestTrial *trial, bool is_base,
                             SimEvent event) {
    g_autofree char *name = region_name(trial, is_base);
    const CountsRegion *region = counts_region(counts, name);
    return region ? (uint64_t)counts_value(region->counts, sim_events[event].name) : 0;
}

// A simulation has no noise. Only the misses of the code around a loop can differ between its two
// regions.
static void narrow_bounds(CounterCheck *check, const Expectation *expectation, SimEvent event) {
    enum { STRAY_MISSES = 16 };
    uint64_t slack = expectation->random        ? check->expected / 50
                     : event < SIM_STATIC_COUNT ? 0
                                                : STRAY_MISSES;
    check->least = check->expected - MIN(slack, check->expected);
    check->most = check->expected + slack;
}

// `counts` is NULL if this build cannot simulate.
static void add_check(CheckList *list, const SelftestTrial *trial, const Expectation *expectation,
                      const CpuModel *model, const Counts *counts) {
    CounterCheck *check = check_list_add(list, "simulated", trial, expectation, trial->iterations);
    g_autoptr(GArray) requests = event_requests_parse(expectation->event, model, NULL);
    const EventRequest *request = &g_array_index(requests, EventRequest, 0);
    if (!counts || request->unavailable) {
        check_set_absent(check, counts ? request->unavailable : simulation_unavailable());
        return;
    }
    uint64_t whole = region_value(counts, trial, false, request->event);
    uint64_t base = region_value(counts, trial, true, request->event);
    narrow_bounds(check, expectation, request->event);
    check_judge(check, whole - MIN(base, whole));
}

bool simulated_checks_run(CheckList *list, char **command, GError **error) {
    CpuModel model;
    if (!cpu_model_load(MODEL, NULL, &model, error)) return false;
    MeasurePlan plan = {.target.argv = command, .source = SOURCE_SIMULATED, .model = &model};
    g_autoptr(Measurement) result = NULL;
    if (!simulation_unavailable()) {
        if (!(result = measure(&plan, error))) return false;
        if (result->exit_status)
            return error_set(error, ERROR_FAILED, "the simulated trials ended with status %d",
                             result->exit_status);
    }
    for (const SelftestTrial *trial = selftest_trials; trial->name; trial++)
        for (const Expectation *each = trial->expectations; each->event; each++)
            add_check(list, trial, each, &model, result ? result->counts : NULL);
    return true;
}
