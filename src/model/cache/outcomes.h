// What became of each of a batch's misses, in all levels. The lower levels write this, and the
// counts, the cycle estimate and the attribution to data objects read it.
#pragma once

#include "model/batch.h"
#include "model/carver.h"

// An *outcome* is a byte: these flags, and above them the kind of access.
enum {
    MISSED_L1 = MISS_CACHE,
    MISSED_L1_TLB = MISS_TLB,
    MISSED_L2 = 1 << 2, // where there is no L2, every first-level miss has this
    MISSED_LLC = 1 << 3,
    MISSED_L2_TLB = 1 << 4,
    // Each of the flags above is a counted event, and the next one only changes the cost.
    OUTCOME_EVENT_BITS = 5,
    BEYOND_SHARE = 1 << 5, // other cores would have evicted the line from the last level
    OUTCOME_KIND_SHIFT = 6,
};

// In the order in which SimEvent lists the three events of each kind of miss.
enum { OUTCOME_OF_LOAD, OUTCOME_OF_STORE, OUTCOME_OF_FETCH, OUTCOME_KINDS };
enum { OUTCOME_COUNT = OUTCOME_KINDS << OUTCOME_KIND_SHIFT };

static inline unsigned outcome_kind(unsigned outcome) {
    return outcome >> OUTCOME_KIND_SHIFT;
}

// A bit for each SimEvent that the outcome adds one to.
static inline uint32_t outcome_events(unsigned outcome) {
    uint32_t events_of_load = (outcome & MISSED_L1 ? 1U << SIM_L1_LOAD_MISSES : 0) |
                              (outcome & MISSED_L1_TLB ? 1U << SIM_TLB_LOAD_MISSES : 0) |
                              (outcome & MISSED_L2 ? 1U << SIM_LLC_LOADS : 0) |
                              (outcome & MISSED_LLC ? 1U << SIM_LLC_LOAD_MISSES : 0) |
                              (outcome & MISSED_L2_TLB ? 1U << SIM_LOAD_WALKS : 0);
    return events_of_load << outcome_kind(outcome);
}

// A usual Miss is one access of one line, and counts as its outcome says. The passes treat every
// Miss so, with no branch, and then correct for the few that have one of these flags.
enum { MISS_UNUSUAL = MISS_ONLY_COUNTS | MISS_SAME_ACCESS | MISS_SECOND_LINE | MISS_NON_TEMPORAL };

// How a line came to be in L2, if this access is the first to use it since a prefetcher fetched it.
// The access is then no miss of L2, but the cycle estimate must still allow for the line's journey.
//
// A prefetch instruction has the outcome 0, and this says where its line came from, unless that was
// L2. A non-temporal store's line has PREFETCHED_FROM_MEMORY: nothing waits for it either, and it
// takes the same bandwidth.
typedef enum {
    NOT_PREFETCHED,
    PREFETCHED_FROM_LLC,
    PREFETCHED_FROM_BEYOND_SHARE, // from the last level, but see BEYOND_SHARE
    PREFETCHED_FROM_MEMORY,
    PREFETCH_SOURCE_MASK = 3,
    PREFETCHED_BY_STRIDE = 1 << 2, // and not as one of a stream of neighbouring lines
} PrefetchOutcome;

_Static_assert(BATCH_MAX_MISSES <= UINT16_MAX, "the index of a Miss fits in 16 bits");

// The lines that the prefetchers fetched because of one Miss.
typedef struct {
    uint16_t miss_index, lines;
} TriggeredPrefetches;

typedef struct {
    TriggeredPrefetches prefetches[BATCH_MAX_MISSES]; // in the order of the misses
    uint32_t prefetch_count;
    uint16_t unusual[BATCH_MAX_MISSES]; // the indexes of the misses with MISS_UNUSUAL, rising
    uint32_t unusual_count;
    // The outcome of each Miss, and then zeros to the end of a vector.
    _Alignas(HOST_LINE_BYTES) uint8_t of[BATCH_MAX_MISSES + sizeof(uint32_t) * VECTOR_MAX_LANES];
    uint8_t prefetched[BATCH_MAX_MISSES + sizeof(uint32_t) * VECTOR_MAX_LANES]; // PrefetchOutcome
} MissOutcomes;

// Writes an outcome for each Miss, with only what a load or store adds to the counts. It is 0 for
// any other Miss.
void outcomes_of_data(const MissOutcomes *outcomes, const Batch *batch, uint8_t *data_outcomes);
