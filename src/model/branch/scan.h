// The pass over a batch's blocks for a core with no target buffer: one with Cachegrind's predictor,
// or with none.
#pragma once

#include "model/branch/branch_lists.h"

// Takes a batch of at least one block, and adds its static counts to those in `lists`. It makes the
// flows of the blocks that the core has not met.
typedef void BranchScanPass(const BlockTable *table, CoreFlow *flows, const Batch *batch,
                            BranchLists *lists);
// This one does no more than that.
BranchScanPass IN_EACH_FORM(blocks_count);
// This one also lists the runs of every conditional branch, and the runs and targets of every
// indirect one.
BranchScanPass IN_EACH_FORM(branches_scan);

// Here a branch's slot is its address modulo this.
enum { SCAN_SLOTS = 1 << 9 };
