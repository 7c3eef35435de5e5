// Trees of callers and callees for one event, which grow as they are looked into.
//
// A node stands for the chain of calls from its root to it, and its cost is that of all stacks that
// contain the chain. Roots and the level below them are exact. Deeper levels come from the
// profile's paths, which may lack light ones. If it has calls but no paths, they are estimated by
// sharing each function's calls out in proportion.
//
// An inlined function is a node too, unless the profile `hides_inlined_frames`. How its own cost
// divides among the callers of the function that holds it is estimated (call_frames.h).
#pragma once

#include "analysis/selection.h"

typedef enum { TREE_CALLEES, TREE_CALLERS } TreeDirection;

typedef struct TreeNode {
    struct TreeNode *parent; // NULL for a root
    uint32_t function;       // 0 for the root of the whole program
    uint32_t depth;
    uint64_t cost;
    uint64_t calls; // between this function and the parent's; 0 if not known
    bool is_estimated;
    bool is_inlined;

    TreeDirection direction;
    uint32_t call_depth; // `depth` without the inlined functions
    bool is_whole;       // it is under the root of the whole program
} TreeNode;

typedef struct CallTree CallTree;

// For the selection's first event and its threads. The selection is not kept.
CallTree *call_tree_new(Profile *profile, const Selection *selection, GError **error);

// The whole program from the top down, as a flame graph shows it: a node's cost is its own plus its
// children's. In a profile without calls, every function is a child of the root.
TreeNode *call_tree_whole(CallTree *tree);

// What a function calls, or what calls it. The root's cost includes all that the function calls.
TreeNode *call_tree_of(CallTree *tree, uint32_t function, TreeDirection direction);

// TreeNode pointers, the most costly first, none of cost 0. Nodes live as long as the tree.
const GPtrArray *call_tree_children(CallTree *tree, TreeNode *node);

// Whether the node's function is also further up, and not inlined. Under recursion, a tree can be
// very deep.
bool tree_node_is_recursive(const TreeNode *node);

// Whether a view that prints a tree stops at this node.
bool tree_node_is_too_deep(const TreeNode *node);

void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)
