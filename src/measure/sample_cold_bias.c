#include "measure/sample_cold_bias.h"

#include "base/summaries.h"

#include <math.h>

// The instructions in which the misses of the largest table behind the event would fill it, or 0 if
// any warm-up does that.
static double instructions_to_fill(const SimCounts *totals, const CpuModel *model, SimEvent event) {
    uint64_t entries = 0, misses = 0;
    switch (event) {
    case SIM_LLC_LOADS:
    case SIM_LLC_STORES:
    case SIM_LLC_FETCHES:
    case SIM_L2_MISSES:
    case SIM_CACHE_REFERENCES:
        entries = model->l2.entries;
        misses = sim_counts_value(totals, model, SIM_L2_MISSES);
        break;
    case SIM_LLC_LOAD_MISSES:
    case SIM_LLC_STORE_MISSES:
    case SIM_LLC_FETCH_MISSES:
    case SIM_CACHE_MISSES:
    case SIM_CACHE_CYCLES:
    case SIM_CYCLES:
    case SIM_TOTAL_CYCLES:
        entries = model->llc.entries;
        misses = sim_counts_value(totals, model, SIM_CACHE_MISSES);
        break;
    case SIM_LOAD_WALKS:
    case SIM_STORE_WALKS:
    case SIM_FETCH_WALKS:
    case SIM_TLB_CYCLES:
        entries = model->l2tlb.entries;
        misses = totals->of[SIM_LOAD_WALKS] + totals->of[SIM_STORE_WALKS];
        break;
    default:
        break;
    }
    return (double)totals->of[SIM_INSTRUCTIONS] * (double)entries /
           (double)MAX(misses, MAX(entries, 1));
}

static double rate_of(const SimCounts *counts, const CpuModel *model, SimEvent event) {
    return (double)sim_counts_value(counts, model, event) / (double)counts->of[SIM_INSTRUCTIONS];
}

// How much larger the total would be at the rates of the probes; 0 if chance can explain that.
static double excess_of_probes(const GArray *units, const CpuModel *model, SimEvent event) {
    g_autofree double *excesses = g_new(double, units->len);
    size_t count = 0;
    double sum = 0;
    for (guint i = 0; i < units->len; i++) {
        const SampleUnit *unit = &g_array_index(units, SampleUnit, i);
        const uint64_t stood_for = unit->weight * unit->counts.of[SIM_INSTRUCTIONS];
        if (!stood_for || !unit->probe.of[SIM_INSTRUCTIONS]) continue;
        sum += excesses[count++] = (double)stood_for * (rate_of(&unit->probe, model, event) -
                                                        rate_of(&unit->counts, model, event));
    }
    if (count < 2) return 0;
    const double chance = summary_student_t((double)count - 1) *
                          summary_deviation(excesses, count) * sqrt((double)count);
    return sum > chance ? sum : 0;
}

// Each doubling of the warm-up is taken to remove as many misses as the last, until the table is
// full.
double sample_cold_bias(const SimResult *result, const CpuModel *model, SimEvent event) {
    const SamplePlan *plan = &result->coverage.plan;
    const double probe_age = (double)(sample_probe_start(plan) + sample_probe_end(plan)) / 2;
    const double unit_age = (double)plan->warm_up + (double)plan->unit / 2;
    const double full_age = instructions_to_fill(&result->counts, model, event);
    if (full_age <= unit_age) return 0;
    return excess_of_probes(result->coverage.by_stratum, model, event) * log(full_age / unit_age) /
           log(unit_age / probe_age);
}
