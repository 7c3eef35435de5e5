// The branch target buffer, which settles every branch that has only ever gone one way.
//
// That is most branches, so the check must be cheap. It searches no table: what the buffer knows of
// a branch is copied into the CoreFlow of each block that ends in it, and a block is settled if the
// next one starts where its flow expects. Only a surprise changes the buffer, apart from the time
// of each use. Branches that have gone to several targets are listed for the tagged predictor.
//
// Under the neutral layout a branch enters a set that is drawn by lot. And the flows have *aliases*
// in place of addresses, which number them from 1 in the order in which the core meets them. So no
// key of the predictor changes when code only moves.
#pragma once

#include "model/branch/branch_lists.h"
#include "model/cache/lru.h"
#include "model/lottery.h"

#include <glib.h>

// A branch's *slot* is its way in `ways`. A tag there is a BranchHandle, or 0 if the way is empty.
typedef struct {
    const BlockTable *blocks;
    CoreFlow *flows; // by Block.number
    // The blocks that the core has met and that end in one branch form a ring.
    uint32_t *first_blocks; // by BlockFlow.branch_number: Block.number + 1, or 0
    uint32_t *next_blocks;  // by Block.number, for those with FLOW_SHARES_BRANCH
    Lru ways;
    uint32_t no_slot; // of blocks that are not in the buffer; it has a time, which nothing reads
    uint32_t now, step;
    uint64_t rewind_count; // of the clock

    // For the neutral layout.
    GHashTable *aliases; // by the low 32 bits of the address; else NULL
    Lottery sets;
} TargetBuffer;

// `flows` has room for every block of the table, and is all zeros.
void target_buffer_init(TargetBuffer *buffer, const BlockTable *blocks, CoreFlow *flows,
                        Carver *carver);
void target_buffer_clear(TargetBuffer *buffer);

// Takes the batch's blocks from position `from` to before `to`, of which there is at least one. It
// fills the lists, adds to the results there, and adds its own misses to `counts`.
typedef void TargetBufferPass(TargetBuffer *buffer, const Batch *batch, size_t from, size_t to,
                              BranchLists *lists, SimCounts *counts);
TargetBufferPass IN_EACH_FORM(target_buffer_run);

// ---- The upkeep of the flows, which that pass uses ----

// Makes the flow of a block that the core has not met before.
void target_buffer_meet_block(TargetBuffer *buffer, uint32_t block);

// Gives the address the next alias, if it has none yet.
uint32_t target_buffer_alias(TargetBuffer *buffer, uint32_t address);

// The number of one block that ends in a branch, above the facts that the buffer does not change.
typedef uint64_t BranchHandle;

static inline BranchHandle branch_handle(const TargetBuffer *buffer, uint32_t block) {
    return (uint64_t)block << 32 |
           (buffer->flows[block].facts & UINT16_MAX & ~(uint32_t)FLOW_PREDICTED_BY);
}

static inline uint32_t branch_handle_block(BranchHandle branch) {
    return (uint32_t)(branch >> 32);
}

// Changes every block in the branch's ring. `predicted_by` is a part of FLOW_PREDICTED_BY.
static inline void target_buffer_set(const TargetBuffer *buffer, BranchHandle branch,
                                     uint32_t expected, uint32_t predicted_by, uint32_t slot) {
    uint32_t first = branch_handle_block(branch), block = first;
    do {
        buffer->flows[block].expected = expected;
        buffer->flows[block].facts = (uint16_t)branch | predicted_by | slot << RUN_SLOT_SHIFT;
    } while ((branch & FLOW_SHARES_BRANCH) && (block = buffer->next_blocks[block]) != first);
}
