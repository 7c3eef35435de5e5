// A run of one thread's blocks, on its way from the front half of a core to the back half.
#pragma once

#include "model/batch_result.h"
#include "model/memory_access.h"

enum {
    BATCH_MAX_BLOCKS = 8192,
    BATCH_SPARE_BLOCKS = 128, // it counts as full with this much room left
    BATCH_FULL_MISSES = 4096,
    // One block can add this many, and so can compiled blocks before they next check.
    BATCH_SPARE_MISSES = 4608,
    BATCH_MAX_MISSES = BATCH_FULL_MISSES + BATCH_SPARE_MISSES,
    OWNER_POSITION_SHIFT = 8, // an owner is a position in the batch and an instruction there
};

typedef enum {
    MISS_CACHE = 1 << 0,
    MISS_TLB = 1 << 1,
    MISS_HUGE_PAGE = 1 << 2,
    MISS_SECOND_LINE = 1 << 3, // of one access, where that counts as another
    MISS_SAME_ACCESS = 1 << 4, // as the Miss before, where it does not
    MISS_ONLY_COUNTS = 1 << 5, // no access: `touch` is a count, and the bits from 8 up its SimEvent
} MissFlags;

// Something that the first level passes on: mostly an access that missed it.
typedef struct {
    MemoryAccess access;
    uint32_t owner;
    uint32_t flags; // MissFlags
} Miss;

// Whether a load or store missed the first level's MISS_CACHE or MISS_TLB.
static inline bool miss_is_of_data(const Miss *miss, MissFlags table) {
    return (miss->flags & (table | MISS_ONLY_COUNTS)) == table && !(miss->access & ACCESS_IS_FETCH);
}

typedef struct {
    uint32_t block_count, miss_count, return_slot_count;
    uint64_t next_address;                  // where the last block went; its reader sets this
    uint32_t blocks[BATCH_MAX_BLOCKS + 18]; // a vector can be read from any position
    uint64_t return_slots[BATCH_MAX_BLOCKS + 1];
    Miss misses[BATCH_MAX_MISSES];
} Batch;

static inline void batch_clear(Batch *batch) {
    batch->block_count = batch->miss_count = batch->return_slot_count = 0;
}

static inline bool batch_is_full(const Batch *batch) {
    return batch->block_count >= BATCH_MAX_BLOCKS - BATCH_SPARE_BLOCKS ||
           batch->miss_count >= BATCH_FULL_MISSES;
}
