// A tree of call paths with their costs, in bounded memory.
//
// Recursion is folded: a call that would add no new caller-callee pair to its path goes back to an
// earlier node of the path, if there is one for the callee below the last new pair. So a b a b a b
// is kept as a b a b. A path thus holds the same functions and pairs as the stacks it stands for.
//
// Pruning moves light subtrees into a FUNCTION_FOLDED child of their caller. What they add to the
// totals of functions and calls is settled then, so those stay exact.
#pragma once

#include "collect/attribution/cost_log.h"
#include "collect/attribution/key_counts.h"
#include "collect/common/code_map.h"
#include "profile/table.h"

#include <string.h>

enum {
    PATH_ROOT = 0,
    PATH_MAX_DEPTH = 2048,    // after folding; deeper calls become siblings, and `was_cut` is set
    PATH_SEARCH_STEP = 40503, // odd, and long enough to leave a crowded part of the table
    FUNCTION_ROOT = 0,
    FUNCTION_FOLDED = 8, // below FUNCTION_FIRST, and with none of a FunctionId's flags
};

#define SITE_NONE UINT32_MAX // else a site is the number of the block that ends in the call

typedef struct {
    uint32_t parent; // lower than the node's own index
    FunctionId function;
    uint32_t site;
    uint16_t depth;
    bool is_inside; // a FUNCTION_IS_CHOSEN, or an odd number of FUNCTION_TOGGLES
    // Whether its function, and its pair of caller and callee, are further up its path too.
    bool repeats_function : 1, repeats_pair : 1;
} PathNode;

typedef struct {
    uint64_t logged_instructions, placed_weight; // for thread_intervals.h
    SimCounts self;
    uint64_t entered;
} PathCosts;

// Where a call from a node leads. `child` is PATH_ROOT in a free entry.
typedef struct {
    uint32_t parent, site;
    FunctionId function;
    uint32_t child;
    uint64_t count; // not yet in `entered` or `calls`
} PathLink;

// Costs with all below them: of a call, or of a function (with no caller and SITE_NONE). Under
// recursion they go to the outermost call of the pair.
typedef struct {
    FunctionId caller, callee;
    uint32_t site;
    uint64_t count;
    SimCounts costs;
} Inclusive;

typedef struct {
    PathNode *nodes;
    PathCosts *costs;
    uint32_t count, capacity;
    PathLink *links;
    uint32_t link_count, link_mask;
    ProfileTable calls, totals; // Inclusive; complete after path_tree_close()
    bool was_cut;
    bool was_sampled; // see path_sample.h
    // Empty without a timeline. Their keys are log_key()s, which follow the nodes as those move.
    IntervalLog log;
    KeyCounts placed; // the sums of the log, but for the runs
} PathTree;

// A part of a string instruction has costs but no instruction.
static inline bool has_costs(const SimCounts *counts) {
    return memcmp(counts, &(SimCounts){0}, sizeof *counts) != 0;
}

PathTree *path_tree_new(void);
void path_tree_free(PathTree *tree);

// The copy has the same indices.
PathTree *path_tree_copy(const PathTree *tree);
// Takes away all costs and counts, and keeps the paths.
void path_tree_zero(PathTree *tree);

PathLink *path_tree_add_link(PathTree *tree, uint32_t parent, uint32_t site, FunctionId function);

// The link's entry, or the free one where it belongs. The first entry tried follows the parent's
// index: paths are mostly revisited in the order they were made, which then walks through memory.
static inline PathLink *path_tree_find(const PathTree *tree, uint32_t parent, uint32_t site,
                                       FunctionId function) {
    uint64_t hash = (site + ((uint64_t)function << 20)) * 0xc2b2ae3d27d4eb4f;
    PathLink *link = &tree->links[(2 * parent + (hash >> 61)) & tree->link_mask];
    for (uint64_t at = (hash + parent * 0x9e3779b97f4a7c15) >> 32;
         link->child &&
         (link->parent != parent || link->site != site || link->function != function);
         at += PATH_SEARCH_STEP)
        link = &tree->links[at & tree->link_mask];
    return link;
}

// Finds or adds the link. It is valid until the next call.
static inline PathLink *path_tree_link(PathTree *tree, uint32_t parent, uint32_t site,
                                       FunctionId function) {
    PathLink *link = path_tree_find(tree, parent, site, function);
    return G_LIKELY(link->child) ? link : path_tree_add_link(tree, parent, site, function);
}

// Moves the links' counts of calls to `entered` and `calls`.
void path_tree_settle_counts(PathTree *tree);

// Keeps about the `keep` heaviest nodes in estimated cycles. `held` is NULL or has pointers to
// node indices, which are kept too, and updated.
void path_tree_prune(PathTree *tree, uint32_t keep, const GPtrArray *held);

// Adds `part` to `sum`. Neither is closed. The log of `part` is spoilt.
void path_tree_merge(PathTree *sum, PathTree *part);

// Completes `entered`, `calls` and `totals`. The tree can then only be read.
void path_tree_close(PathTree *tree);
