// The state of a core's branch predictor, and the lists through which its kernels talk.
//
// kernels/sort_branches.c runs the target buffer, which settles every branch that has only ever
// gone one way, and lists the others. A predictor then takes each list in a loop of its own.
// Cachegrind's predictor has no such buffer, and kernels/sort_simply.c makes its lists.
#pragma once

#include "model/batch.h"
#include "model/lru.h"

// In place of a distance: the branch has gone to more than one place.
#define DISTANCE_VARIES UINT32_C(0x80000000)

// A `place` is a position in the batch, these flags, and the branch's slot.
enum {
    PLACE_POSITION = BATCH_MAX_BLOCKS - 1,
    PLACE_TAKEN = 1 << 13,
    PLACE_RETURNS = 1 << 14,
    PLACE_JUST_VARIED = 1 << 15,
    PLACE_SLOT_SHIFT = 16,
};
_Static_assert((int)PLACE_POSITION < PLACE_TAKEN && CPU_MAX_SMALL_ENTRIES < 1 << 16, "it fits");

// Above the FlowKind flags.
enum { FLOW_SHARES_BRANCH = 1 << 6, FLOW_KNOWN = 1 << 7 };

// A core's copy of a block's BlockFlow, with what its target buffer says of the block's branch, so
// that one load tells all. It is zeros until the core first meets the block.
typedef struct {
    uint32_t start;
    union {
        uint32_t distance; // from its end to where it is expected to go; 0 if not in the buffer
        uint8_t kinds[4];  // for a core with no buffer: the first four FlowKind flags, as 0 or 1
    };
    uint8_t instructions, loads, stores, size_bytes;
    uint32_t facts; // the FLOW_ flags, and a place's PLACE_RETURNS and slot
} CoreFlow;

// A branch's slot is its way in `ways`. A tag there is a BranchHandle, or 0.
typedef struct {
    CoreFlow *flows; // by Block.number
    // The known blocks that end in one branch form a ring.
    uint32_t *first_blocks; // by branch number: Block.number + 1, or 0
    uint32_t *next_blocks;  // by Block.number, with FLOW_SHARES_BRANCH
    Lru ways;
    uint32_t no_slot; // has a time, which nothing reads
    uint32_t now, step;
} TargetBuffer;

typedef struct {
    uint32_t target;
    uint16_t tag;
    bool confident;
} IndirectEntry;

typedef struct {
    uint32_t *last_targets; // these two by slot, once its branch varies
    uint16_t *own_counters;
    uint16_t *counters[CPU_TAGGED_TABLES]; // a tag above a signed 3-bit counter
    IndirectEntry *indirect[CPU_TAGGED_TABLES];
    // A running hash of all taken branches, after each of the last CPU_MAX_HISTORY + 1. The hash of
    // the last N is the newest, less the one N before it times `history_weights`.
    uint32_t *path;
    uint32_t history_weights[CPU_TAGGED_TABLES];
    uint32_t *return_stack, return_top; // with one spare entry
    bool is_mostly_sure;                // few counters changed in the last batch
} TaggedPredictor;

enum { PATH_MULTIPLIER = 5 };

// Here every branch varies, and its slot is the low bits of its address.
typedef struct {
    uint32_t history;
    bool has_begun;
    uint8_t *doubts; // two for each counter
    uint32_t *targets;
} CachegrindPredictor;

enum { CACHEGRIND_COUNTERS = 1 << 14, CACHEGRIND_TARGETS = 1 << 9 };

// Room for a value for each block of a batch, and for a vector to be stored at the end. The odd
// size keeps arrays that are walked together out of the same sets of the host's cache.
typedef uint32_t Column[BATCH_MAX_BLOCKS + 80];

typedef struct {
    Column places;
    Column hashes; // of each one's end
    Column ranks;  // how many taken branches came before it
} VaryingBranches;

typedef struct {
    size_t groups, taken, conditionals, indirects, stack_moves;
} ListCounts;

// The branches of a batch that need more than the target buffer.
typedef struct {
    VaryingBranches conditionals, indirects;
    Column keys[CPU_TAGGED_TABLES]; // of each conditional
    Column indirect_targets;
    Column stack_moves, stack_addresses; // places; what each call pushes, and where a return went
    uint32_t path[CPU_MAX_HISTORY + 1 + BATCH_MAX_BLOCKS + 32]; // the history, then the new
    // For each vector of blocks.
    uint16_t taken_before[BATCH_MAX_BLOCKS / 4], conditionals_before[BATCH_MAX_BLOCKS / 4];
    ListCounts counts;
} SortedBranches;
