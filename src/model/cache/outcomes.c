#include "model/cache/outcomes.h"

#define ARE_NEIGHBOURS(load, store, fetch)                                                         \
    ((int)(store) == (load) + OUTCOME_OF_STORE && (int)(fetch) == (load) + OUTCOME_OF_FETCH &&     \
     (fetch) < 32)
_Static_assert(ARE_NEIGHBOURS(SIM_L1_LOAD_MISSES, SIM_L1_STORE_MISSES, SIM_L1_FETCH_MISSES) &&
                   ARE_NEIGHBOURS(SIM_TLB_LOAD_MISSES, SIM_TLB_STORE_MISSES,
                                  SIM_TLB_FETCH_MISSES) &&
                   ARE_NEIGHBOURS(SIM_LLC_LOADS, SIM_LLC_STORES, SIM_LLC_FETCHES) &&
                   ARE_NEIGHBOURS(SIM_LLC_LOAD_MISSES, SIM_LLC_STORE_MISSES,
                                  SIM_LLC_FETCH_MISSES) &&
                   ARE_NEIGHBOURS(SIM_LOAD_WALKS, SIM_STORE_WALKS, SIM_FETCH_WALKS),
               "outcome_events() can shift a load's events to get those of a store or a fetch");

void outcomes_of_data(const MissOutcomes *outcomes, const Batch *batch, uint8_t *data_outcomes) {
    enum { EVENT_MASK = (1 << OUTCOME_EVENT_BITS) - 1 };
    for (size_t i = 0, count = batch->miss_count; i < count; i++) {
        const Miss *miss = &batch->misses[i];
        bool is_data = !(miss->flags & MISS_ONLY_COUNTS) && !(miss->access & ACCESS_IS_FETCH);
        unsigned missed = is_data ? outcomes->of[i] & EVENT_MASK : 0;
        if (miss->flags & MISS_SAME_ACCESS) missed &= ~(unsigned)outcomes->of[i - 1];
        unsigned kind = outcome_kind(outcomes->of[i]) << OUTCOME_KIND_SHIFT;
        data_outcomes[i] = (uint8_t)(missed ? missed | kind : 0);
    }
}
