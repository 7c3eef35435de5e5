// The pass over a batch's blocks for a core with no target buffer: one with Cachegrind's predictor,
// or with none.
#pragma once

#include "model/branch/branch_lists.h"

// Both passes add up static counts, and make the flows of the blocks that the core has not met.
typedef void BlockCountPass(const BlockTable *table, CoreFlow *flows, const Batch *batch,
                            StaticCounts *totals);
BlockCountPass IN_EACH_FORM(blocks_count);

// Takes the batch's blocks from position `from` to before `to`, of which there is at least one. It
// lists the runs of every conditional branch, and the runs and targets of every indirect one.
typedef void BranchScanPass(const BlockTable *table, CoreFlow *flows, const Batch *batch,
                            size_t from, size_t to, BranchLists *lists);
BranchScanPass IN_EACH_FORM(branches_scan);

// Here a branch's slot is its address modulo this.
enum { SCAN_SLOTS = 1 << 9 };
