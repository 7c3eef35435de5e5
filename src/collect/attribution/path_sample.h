// Charges call paths in a sample of a long thread's batches, which is all that `explain` needs.
//
// The costs of instructions, and so of functions, are still counted in every batch. The sample only
// tells how those divide: a function's costs among its paths, a call's runs among the paths that
// lead to it, and an indirect branch's runs among its targets. So a function with one caller comes
// out exact. docs/internals/explain-rules.md has the rates.
#pragma once

#include "collect/attribution/counted_block.h"
#include "collect/attribution/thread_costs.h"

typedef struct PathSample PathSample;

PathSample *path_sample_new(void);
void path_sample_free(PathSample *sample);

// How many batches the thread's next one stands for, or 0 if it is left out. `so_far` are the
// thread's counts with that batch. One that `is_needed` is taken, and stands for itself.
uint32_t path_sample_weigh(PathSample *sample, const SimCounts *so_far, uint32_t block_count,
                           bool is_needed);

// Does path_tree_prune(), and remembers whose costs that folds away.
void path_sample_prune(PathSample *sample, PathTree *tree, uint32_t keep, const GPtrArray *held);

// When the thread has ended, scales its paths and targets to the exact counts of its blocks.
void path_sample_scale(PathSample *sample, ThreadCosts *costs, BranchCounts *branches,
                       const CountedBlock *states, const Block *const *table);
