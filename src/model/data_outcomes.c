// What each load and store of a batch missed, for charging it to a data object.
#include "model/core_state.h"

void core_data_outcomes(const CoreScratch *scratch, const Batch *batch, uint8_t *outcomes) {
    enum { MISSED = MISSED_L1 | MISSED_L1_TLB | MISSED_L2 | MISSED_LLC | WALKED };
    for (size_t i = 0, count = batch->miss_count; i < count; i++) {
        const Miss *miss = &batch->misses[i];
        bool is_data = !(miss->flags & MISS_ONLY_COUNTS) && !(miss->access & ACCESS_IS_FETCH);
        unsigned missed = is_data ? scratch->outcomes[i] & MISSED : 0;
        if (miss->flags & MISS_SAME_ACCESS) missed &= ~(unsigned)scratch->outcomes[i - 1];
        outcomes[i] = (uint8_t)(missed ? missed | (scratch->outcomes[i] & 3U << KIND_SHIFT) : 0);
    }
}

uint32_t core_outcome_events(uint8_t outcome) {
    return events_of(outcome);
}
