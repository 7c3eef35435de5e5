// The branches that a predictor must look at in a batch, or a part of one, in a list for each kind.
//
// The target buffer's pass writes the lists, or scan.h's does where there is no target buffer. A
// predictor then takes each list in a loop of its own, which has no branch on the kind. This is
// working memory, and no result depends on what it holds from the batch before.
#pragma once

#include "model/branch/core_flow.h"
#include "model/branch/mispredictions.h"
#include "model/carver.h"

// A value for each block of a batch. After them there is room to store a whole vector, and then
// four more lines of the host's cache. With an odd number of lines in each, columns that are walked
// together do not meet in the same sets of that cache.
typedef uint32_t
    BranchColumn[BATCH_MAX_BLOCKS + VECTOR_MAX_LANES + 4 * HOST_LINE_BYTES / sizeof(uint32_t)];

// A *group* is one vector of blocks. Its sets have a bit for each lane.
typedef struct {
    _Alignas(uint64_t) uint16_t taken_before; // in the lists
    uint16_t taken, conditionals;
} BranchGroup;

typedef struct {
    size_t groups, taken, conditionals, indirects, stack_moves;
} BranchListCounts;

enum {
    PATH_KEPT = CPU_MAX_HISTORY + 1,           // running hashes that pass from batch to batch
    MOST_BRANCH_GROUPS = BATCH_MAX_BLOCKS / 4, // the narrowest vector has four lanes
};

typedef struct {
    // A BranchRun for each. The target buffer lists only those that have gone to several targets.
    BranchColumn conditionals, indirects;
    BranchColumn conditional_hashes, indirect_hashes; // of the address after each
    BranchColumn keys[CPU_TAGGED_TABLES]; // of each conditional; the tagged predictor writes these
    BranchColumn indirect_targets;
    BranchColumn indirect_ranks;  // how many taken branches of the lists came before each
    BranchColumn stack_moves;     // a BranchRun for each call and return
    BranchColumn stack_addresses; // what each call pushes, and where each return went
    // From PATH_KEPT on, the footprint of each taken branch, but for its last hashing. The tagged
    // predictor puts its history before them, and turns them into running hashes.
    uint32_t path[PATH_KEPT + BATCH_MAX_BLOCKS + 2 * VECTOR_MAX_LANES];
    BranchGroup groups[MOST_BRANCH_GROUPS];
    BranchListCounts counts;

    // The results for the whole batch, to which each pass adds.
    StaticCounts statics;
    Mispredictions mispredicted;
    Mispredictions redirected; // at first, the branches that surprised the target buffer
} BranchLists;

static inline void branch_lists_note(BranchLists *lists, BranchRun run, bool missed) {
    mispredictions_note(&lists->mispredicted, run & RUN_POSITION_MASK, missed);
}

// After all passes: the branches after which the fetches had to start again. They are those that
// were mispredicted, and the direct ones that were not in the target buffer.
static inline const Mispredictions *branch_lists_redirected(BranchLists *lists,
                                                            const Batch *batch) {
    for (size_t word = 0; word * 64 < batch->block_count; word++)
        lists->redirected.words[word] |= lists->mispredicted.words[word];
    return &lists->redirected;
}
