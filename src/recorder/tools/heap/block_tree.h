// Blocks that lie in the program's own memory, in trees that keep them by address. Each tree is a
// treap, so every operation takes logarithmic time. The caller holds the heap's lock.
#pragma once

#include "recorder/tools/heap/stacks.h"
#include "trace/record.h"

typedef struct TreeBlock {
    GuestAddress start;
    uint64_t size_bytes;
    struct TreeBlock *sides[2]; // lower and higher; the tree's own
    // The rest is for the tree's user.
    struct TreeBlock *pool;
    struct TreeBlock *next, *previous; // a ring of a pool and its blocks
    StackId allocated_at, freed_at;
    uint8_t kind, flags;
    uint8_t leak_class; // for the leak scan
} TreeBlock;

typedef struct {
    TreeBlock *root;
    uint64_t count;
} BlockTree;

enum { MAX_TREE_BLOCKS = 1 << 30 };

// The caller holds the recorder's lock.
void block_trees_init(void);

// A zeroed block that is in no tree.
TreeBlock *tree_block_new(void);
void tree_block_free(TreeBlock *block);

// A block's start must not change while it is in a tree. Several may have the same.
void block_tree_insert(BlockTree *tree, TreeBlock *block);
void block_tree_remove(BlockTree *tree, TreeBlock *block);

// These give NULL if there is none.
TreeBlock *block_tree_first_from(const BlockTree *tree, GuestAddress address);
TreeBlock *block_tree_last_up_to(const BlockTree *tree, GuestAddress address);
TreeBlock *block_tree_next(const BlockTree *tree, const TreeBlock *block);
// The last that starts at or below the address, if it reaches that far. An empty block holds its
// own start.
TreeBlock *block_tree_holding(const BlockTree *tree, GuestAddress address);
