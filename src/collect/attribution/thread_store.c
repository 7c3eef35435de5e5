#include "collect/attribution/thread_store.h"

#include "base/numbers.h"

#include <string.h>

// Past this, threads of all further names are merged into one.
enum { MAX_MERGED_NAMES = 64 };

void thread_costs_clear(ThreadCosts *costs) {
    key_counts_clear(&costs->runs);
    key_counts_clear(&costs->work);
    key_counts_clear(&costs->events);
    key_counts_clear(&costs->extra);
    interval_log_clear(&costs->log);
    g_clear_pointer(&costs->paths, path_tree_free);
}

void thread_costs_merge_blocks(ThreadCosts *sum, const ThreadCosts *part) {
    key_counts_merge(&sum->runs, &part->runs);
    key_counts_merge(&sum->work, &part->work);
    key_counts_merge(&sum->events, &part->events);
    key_counts_merge(&sum->extra, &part->extra);
    interval_log_merge(&sum->log, &part->log);
}

void branch_counts_clear(BranchCounts *branches) {
    key_counts_clear(&branches->taken);
    key_counts_clear(&branches->targets);
}

static void free_costs(void *costs) {
    thread_costs_clear(costs);
    g_free(costs);
}

void thread_store_init(ThreadStore *store, const CpuModel *model, uint64_t row_budget,
                       uint32_t path_budget) {
    *store = (ThreadStore){
        .separate = g_sequence_new(free_costs),
        .merged = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_costs),
        .row_budget = row_budget,
        .path_budget = path_budget,
        .model = model,
    };
}

void thread_store_clear(ThreadStore *store) {
    g_sequence_free(store->separate);
    g_hash_table_unref(store->merged);
    branch_counts_clear(&store->branches);
}

static uint64_t rows_of(const ThreadCosts *costs) {
    return 1 + costs->runs.used + (costs->paths ? costs->paths->count : 0);
}

static int lighter_first(const void *left, const void *right, G_GNUC_UNUSED void *data) {
    uint64_t a = ((const ThreadCosts *)left)->thread.counts.of[SIM_INSTRUCTIONS];
    uint64_t b = ((const ThreadCosts *)right)->thread.counts.of[SIM_INSTRUCTIONS];
    return COMPARE(a, b);
}

static void merge(ThreadStore *store, ThreadCosts *part) {
    const char *name = part->thread.name;
    if (g_hash_table_size(store->merged) >= MAX_MERGED_NAMES &&
        !g_hash_table_contains(store->merged, name))
        name = "[others]";
    ThreadCosts *sum = g_hash_table_lookup(store->merged, name);
    if (!sum) {
        sum = g_new0(ThreadCosts, 1);
        g_strlcpy(sum->thread.name, name, sizeof sum->thread.name);
        if (part->paths) sum->paths = path_tree_new();
        g_hash_table_insert(store->merged, sum->thread.name, sum);
    }
    sum->merged++;
    sim_counts_add(&sum->thread.counts, &part->thread.counts);
    thread_costs_merge_blocks(sum, part);
    if (!part->paths) return;
    path_tree_merge(sum->paths, part->paths);
    if (sum->paths->count > store->path_budget)
        path_tree_prune(sum->paths, store->path_budget / 4, NULL);
}

// A pruned tree keeps its large arrays, so it is copied into a new one.
static PathTree *shrink(const ThreadStore *store, PathTree *tree) {
    if (!tree || tree->capacity <= store->path_budget) return tree;
    path_tree_prune(tree, store->path_budget / 2, NULL);
    PathTree *small = path_tree_new();
    path_tree_merge(small, tree);
    path_tree_free(tree);
    return small;
}

void thread_store_add(ThreadStore *store, const ThreadCosts *costs, BranchCounts *branches) {
    key_counts_merge(&store->branches.taken, &branches->taken);
    key_counts_merge(&store->branches.targets, &branches->targets);
    branch_counts_clear(branches);
    ThreadCosts *kept = g_memdup2(costs, sizeof *costs);
    kept->paths = shrink(store, kept->paths);
    store->separate_rows += rows_of(kept);
    g_sequence_insert_sorted(store->separate, kept, lighter_first, NULL);
    // The heaviest thread is outside the budget, so a program with one thread is never merged.
    const ThreadCosts *heaviest =
        g_sequence_get(g_sequence_iter_prev(g_sequence_get_end_iter(store->separate)));
    for (uint64_t limit = store->row_budget + rows_of(heaviest); store->separate_rows > limit;) {
        GSequenceIter *lightest = g_sequence_get_begin_iter(store->separate);
        store->separate_rows -= rows_of(g_sequence_get(lightest));
        merge(store, g_sequence_get(lightest));
        g_sequence_remove(lightest);
    }
}

GPtrArray *thread_store_list(const ThreadStore *store) {
    GPtrArray *list = g_ptr_array_new();
    for (GSequenceIter *at = g_sequence_get_end_iter(store->separate);
         !g_sequence_iter_is_begin(at);)
        g_ptr_array_add(list, g_sequence_get(at = g_sequence_iter_prev(at)));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, store->merged);
    for (void *costs; g_hash_table_iter_next(&iterator, NULL, &costs);)
        g_ptr_array_add(list, costs);
    return list;
}
