#include "model/cache/coherence_events.h"

typedef enum { FOUND_IN_L1, FOUND_IN_L2, NOT_FOUND } OwnCopy;

bool shared_access_has_miss(const Batch *batch, const SharedAccess *shared, uint32_t line_bytes) {
    const size_t index = shared->misses_before;
    // If the next access has no more misses before it, the Miss at this index is a later one's.
    const SharedAccess *next = shared + 1;
    const bool is_last = next == batch->shared + batch->shared_count;
    if (index == (is_last ? batch->miss_count : next->misses_before)) return false;
    const Miss *miss = &batch->misses[index];
    // The same instruction may go on to miss the next line, a few bytes further on.
    const bool is_same_line =
        (access_address(miss->access) ^ access_address(shared->access)) < line_bytes;
    return miss->owner == shared->owner && is_same_line && miss_is_of_data(miss, MISS_CACHE);
}

// A line that a prefetcher has just fetched is a current one.
static OwnCopy own_copy(const Batch *batch, const MissOutcomes *outcomes,
                        const SharedAccess *shared, uint32_t line_bytes) {
    if (!shared_access_has_miss(batch, shared, line_bytes)) return FOUND_IN_L1;
    const size_t index = shared->misses_before;
    return outcomes->of[index] & MISSED_L2 || outcomes->prefetched[index] ? NOT_FOUND : FOUND_IN_L2;
}

static AttributedEvent *add_event(AttributedEvent *next, const SharedAccess *shared, SimEvent event,
                                  uint32_t count, SimCounts *counts) {
    counts->of[event] += count;
    *next = event_of_owner(shared->owner, event, count);
    return next + 1;
}

AttributedEvent *coherence_events_count(Batch *batch, const MissOutcomes *outcomes,
                                        uint32_t line_bytes, bool is_timed, AttributedEvent *events,
                                        SimCounts *counts) {
    for (SharedAccess *shared = batch->shared; shared < batch->shared + batch->shared_count;
         shared++) {
        if (shared->flags & SHARED_IS_STALE) {
            const OwnCopy copy = own_copy(batch, outcomes, shared, line_bytes);
            if (copy == NOT_FOUND) {
                shared->stall_cycles = 0;
                continue;
            }
            const bool is_store = shared->access & ACCESS_IS_STORE;
            shared->flags |= SHARED_IS_MISS;
            events = add_event(events, shared, SIM_COHERENCE_MISSES, 1, counts);
            events =
                add_event(events, shared, is_store ? SIM_LLC_STORES : SIM_LLC_LOADS, 1, counts);
            if (copy == FOUND_IN_L1)
                events = add_event(events, shared,
                                   is_store ? SIM_L1_STORE_MISSES : SIM_L1_LOAD_MISSES, 1, counts);
        }
        if (is_timed && shared->stall_cycles)
            events = add_event(events, shared, SIM_CACHE_CYCLES, shared->stall_cycles, counts);
    }
    return events;
}
