// A core's own copy of each block's BlockFlow, with what its target buffer knows of the block's
// branch. It is four words, so that one load tells the passes all that they need of a block.
#pragma once

#include "model/batch.h"
#include "model/block_table.h"

// One run of a branch, packed into a word:
//
//      31        16       15           14        13     12           0
//     +------------+-------------+---------+-------+----------------+
//     |    slot    | just varied | returns | taken |    position    |
//     +------------+-------------+---------+-------+----------------+
//
// The position is its block's in the batch. The slot is the branch's way in the target buffer; or,
// for Cachegrind's predictor, the low bits of its address.
typedef uint32_t BranchRun;

enum {
    RUN_POSITION_MASK = BATCH_MAX_BLOCKS - 1,
    RUN_TAKEN = 1 << 13,
    RUN_RETURNS = 1 << 14,
    RUN_JUST_VARIED =
        1 << 15, // the target buffer has counted its miss, and it is new to the predictor
    RUN_SLOT_SHIFT = 16,
};
_Static_assert((int)RUN_POSITION_MASK < RUN_TAKEN && CPU_MAX_SMALL_ENTRIES < 1 << 16, "it fits");

// The bits of CoreFlow.facts that are copied into each BranchRun.
#define RUN_BITS_OF_FACTS (-(uint32_t)RUN_RETURNS)

// More flags of CoreFlow.facts, above those of FlowKind.
enum {
    FLOW_SHARES_BRANCH = 1 << 6, // another block that the core has met ends in the same branch
    FLOW_KNOWN = 1 << 7,         // so that `facts` is never 0 once the core has met the block
};

// The first flags of FlowKind, each of which is counted as a static event.
enum { FLOW_COUNTED_KINDS = 4 };

// In place of a distance: the branch has gone to more than one target.
#define DISTANCE_VARIES UINT32_C(0x80000000)

// It is all zeros until the core first meets the block.
typedef struct {
    uint32_t start;
    union {
        // From the block's end to where its branch is expected to go. It is 0 for a branch that is
        // not in the target buffer, which is thus expected not to be taken.
        uint32_t distance;
        // For a core with no target buffer: each counted kind as 0 or 1, ready to be added up.
        uint8_t kinds[FLOW_COUNTED_KINDS];
    };
    uint8_t instructions, loads, stores, size_bytes;
    uint32_t facts; // the FLOW_ flags, and RUN_BITS_OF_FACTS
} CoreFlow;

// A CoreFlow's words, as the columns of lanes_load_rows(), and where its size is in the third.
enum { FLOW_START, FLOW_DISTANCE, FLOW_KINDS = FLOW_DISTANCE, FLOW_COUNTS, FLOW_FACTS, FLOW_WORDS };
enum { FLOW_SIZE_SHIFT = 24 };
_Static_assert(sizeof(CoreFlow) == FLOW_WORDS * sizeof(uint32_t), "a flow is one row");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "its bytes are read as parts of words");

// The flow of a block whose branch the target buffer does not look after.
static inline CoreFlow core_flow_new(const BlockFlow *shared, uint32_t slot) {
    return (CoreFlow){
        .start = shared->start,
        .distance = DISTANCE_VARIES, // so that returns, and blocks with no branch, never surprise
        .instructions = shared->instructions,
        .loads = shared->loads,
        .stores = shared->stores,
        .size_bytes = (uint8_t)(shared->end - shared->start),
        .facts = FLOW_KNOWN | shared->kind | (shared->kind & FLOW_RETURNS ? RUN_RETURNS : 0U) |
                 slot << RUN_SLOT_SHIFT,
    };
}

static inline uint32_t core_flow_end(const CoreFlow *flow) {
    return flow->start + flow->size_bytes;
}
