#include "engine/coverage.h"

void coverage_init(Coverage *coverage, const SamplePlan *plan) {
    *coverage = (Coverage){.plan = *plan,
                           .first_stratum = g_array_new(FALSE, TRUE, sizeof(SampleUnit)),
                           .by_stratum = g_array_new(FALSE, TRUE, sizeof(SampleUnit))};
}

void coverage_clear(Coverage *coverage) {
    g_array_unref(coverage->first_stratum);
    g_array_unref(coverage->by_stratum);
}

static SampleUnit *unit_at(GArray *units, guint index) {
    if (index >= units->len) g_array_set_size(units, index + 1);
    return &g_array_index(units, SampleUnit, index);
}

static SampleUnit *open_piece(GArray *pieces, const SamplePlan *plan) {
    SampleUnit *last = unit_at(pieces, MAX(pieces->len, 1) - 1);
    return last->counts.of[SIM_INSTRUCTIONS] < plan->unit ? last : unit_at(pieces, pieces->len);
}

void coverage_add(Coverage *coverage, ThreadMode mode, const SimCounts *simulated, uint64_t counted,
                  uint64_t *warming) {
    const uint64_t traced = simulated->of[SIM_INSTRUCTIONS];
    coverage->in_run += traced + counted;
    if (!mode.in_window) {
        *warming = mode.traces ? *warming + traced : 0;
        return;
    }
    coverage->warm_up += *warming;
    *warming = 0;
    coverage->in_window += traced + counted;
    coverage->traced_in_window += traced;
    coverage->known_faults += simulated->of[SIM_PAGE_FAULTS];
    coverage->known_fault_cycles += simulated->of[SIM_PAGE_FAULT_CYCLES];
    if (!coverage->plan.unit) return;
    if ((!mode.weight || mode.stratum) && traced + counted) coverage->is_partial = true;
    if (!mode.weight) {
        if (mode.stratum)
            sim_counts_add(&unit_at(coverage->by_stratum, mode.stratum)->probe, simulated);
        return;
    }
    SampleUnit *unit = mode.stratum ? unit_at(coverage->by_stratum, mode.stratum)
                                    : open_piece(coverage->first_stratum, &coverage->plan);
    coverage->unit_count += mode.stratum && !unit->weight;
    unit->weight = mode.weight;
    sim_counts_add(&unit->counts, simulated);
}
