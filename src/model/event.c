#include "model/event.h"

#include <stddef.h>

const SimEventInfo sim_events[SIM_EVENT_COUNT] = {
#define X(id, name, needs, of, description) {name, needs, SIM_##of, description},
    SIM_EVENTS(X)
#undef X
};

void sim_counts_add(SimCounts *sum, const SimCounts *part) {
    for (int event = 0; event < SIM_PRIMARY_COUNT; event++) sum->of[event] += part->of[event];
}

// Each kind of miss is three neighbouring events: of loads, stores and fetches, or of conditional
// branches, indirect ones and returns.
static uint64_t sum_of_three(const SimCounts *counts, SimEvent first) {
    return counts->of[first] + counts->of[first + 1] + counts->of[first + 2];
}

uint64_t sim_centicycles(const SimCounts *counts) {
    const uint64_t *of = counts->of;
    return of[SIM_WORK_CYCLES] +
           100 * (of[SIM_BRANCH_CYCLES] + of[SIM_CACHE_CYCLES] + of[SIM_TLB_CYCLES]);
}

uint64_t sim_counts_value(const SimCounts *counts, const CpuModel *model, SimEvent event) {
    (void)model;
    switch (event) {
    case SIM_CYCLES:
        return sim_centicycles(counts) / 100;
    case SIM_TOTAL_CYCLES:
        return sim_centicycles(counts) / 100 + counts->of[SIM_KERNEL_CYCLES];
    case SIM_WORK_CYCLES:
        return counts->of[event] / 100;
    case SIM_BRANCH_MISSES:
        return sum_of_three(counts, SIM_CONDITIONAL_MISSES);
    case SIM_L2_ACCESSES:
        return sum_of_three(counts, SIM_L1_LOAD_MISSES);
    case SIM_L2_MISSES:
    case SIM_CACHE_REFERENCES:
        return sum_of_three(counts, SIM_LLC_LOADS);
    case SIM_CACHE_MISSES:
        return sum_of_three(counts, SIM_LLC_LOAD_MISSES);
    case SIM_DTLB_LOADS:
        return counts->of[SIM_LOADS];
    case SIM_DTLB_STORES:
        return counts->of[SIM_STORES];
    case SIM_ITLB_LOADS:
        return counts->of[SIM_INSTRUCTIONS];
    default:
        return counts->of[event];
    }
}

const char *sim_event_unavailable(const CpuModel *model, SimEvent event) {
    if (sim_events[event].needs == NEED_TLBS && !model->dtlb.entries)
        return "this CPU model has no TLB";
    if ((event == SIM_L2_ACCESSES || event == SIM_L2_MISSES || event == SIM_PREFETCHES) &&
        !model->l2.entries)
        return "this CPU model has no second-level cache";
    if (event == SIM_RETURN_MISSES && model->predictor.kind == PREDICTOR_CACHEGRIND)
        return "this CPU model does not predict returns";
    if (event == SIM_COHERENCE_MISSES && model->rules != RULES_HARDWARE)
        return "this CPU model counts as Valgrind does, which has no coherence";
    return NULL;
}
