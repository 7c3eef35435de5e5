// The costs of threads that have ended, in bounded memory. Past a budget, the lightest threads are
// merged with others of their name. For one caller at a time.
#pragma once

#include "collect/attribution/thread_costs.h"

typedef struct {
    GSequence *separate; // ThreadCosts, lightest first
    GHashTable *merged;  // name -> ThreadCosts
    BranchCounts branches;
    uint64_t separate_rows, row_budget;
    uint32_t path_budget; // for each of `merged`
    const CpuModel *model;
} ThreadStore;

void thread_store_init(ThreadStore *store, const CpuModel *model, uint64_t row_budget,
                       uint32_t path_budget);
void thread_store_clear(ThreadStore *store);

// Takes over what both hold.
void thread_store_add(ThreadStore *store, const ThreadCosts *costs, BranchCounts *branches);

// Every ThreadCosts, the heaviest first, and then the merged ones.
GPtrArray *thread_store_list(const ThreadStore *store);

// Adds all but the paths and the thread's own counts.
void thread_costs_merge_blocks(ThreadCosts *sum, const ThreadCosts *part);
void thread_costs_clear(ThreadCosts *costs);
void branch_counts_clear(BranchCounts *branches);
