#include "recorder/tools/heap/block_tree.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/reserve.h"

enum { LOWER, HIGHER };

static TreeBlock *storage, *free_blocks;
static size_t used_count;

void block_trees_init(void) {
    storage = reserve(MAX_TREE_BLOCKS * sizeof *storage);
}

TreeBlock *tree_block_new(void) {
    TreeBlock *block = free_blocks;
    if (block)
        free_blocks = block->next;
    else if (used_count < MAX_TREE_BLOCKS)
        block = &storage[used_count++];
    else
        recorder_fail(STATUS_FAILED,
                      "the program's own allocators have more than %d blocks, which is the most "
                      "that misscope can follow",
                      MAX_TREE_BLOCKS);
    *block = (TreeBlock){0};
    return block;
}

void tree_block_free(TreeBlock *block) {
    block->next = free_blocks;
    free_blocks = block;
}

// A block lies above all that have a lower priority, which is a hash of its place in the storage.
static uint64_t priority(const TreeBlock *block) {
    uint64_t hash = (uint64_t)(block - storage) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

// On which side of `other` the block belongs. Their places in the storage settle a tie.
static unsigned side_of(const TreeBlock *block, const TreeBlock *other) {
    return block->start != other->start ? block->start > other->start : block >= other;
}

void block_tree_insert(BlockTree *tree, TreeBlock *block) {
    TreeBlock **link = &tree->root;
    while (*link && priority(*link) > priority(block))
        link = &(*link)->sides[side_of(block, *link)];
    // The block takes this place, and the subtree that was here is split between its two sides.
    TreeBlock *rest = *link, **ends[2] = {&block->sides[LOWER], &block->sides[HIGHER]};
    *link = block;
    while (rest) {
        unsigned side = side_of(rest, block);
        *ends[side] = rest;
        ends[side] = &rest->sides[!side];
        rest = *ends[side];
    }
    *ends[LOWER] = *ends[HIGHER] = NULL;
    tree->count++;
}

void block_tree_remove(BlockTree *tree, TreeBlock *block) {
    TreeBlock **link = &tree->root;
    while (*link != block) link = &(*link)->sides[side_of(block, *link)];
    // Its two subtrees are merged in its place.
    TreeBlock *parts[2] = {block->sides[LOWER], block->sides[HIGHER]};
    while (parts[LOWER] && parts[HIGHER]) {
        unsigned top = priority(parts[HIGHER]) > priority(parts[LOWER]);
        *link = parts[top];
        link = &parts[top]->sides[!top];
        parts[top] = *link;
    }
    *link = parts[LOWER] ? parts[LOWER] : parts[HIGHER];
    tree->count--;
}

TreeBlock *block_tree_first_from(const BlockTree *tree, GuestAddress address) {
    TreeBlock *found = NULL;
    for (TreeBlock *at = tree->root; at; at = at->sides[at->start < address])
        if (at->start >= address) found = at;
    return found;
}

TreeBlock *block_tree_last_up_to(const BlockTree *tree, GuestAddress address) {
    TreeBlock *found = NULL;
    for (TreeBlock *at = tree->root; at; at = at->sides[at->start <= address])
        if (at->start <= address) found = at;
    return found;
}

TreeBlock *block_tree_next(const BlockTree *tree, const TreeBlock *block) {
    TreeBlock *found = NULL;
    for (TreeBlock *at = tree->root; at; at = at->sides[side_of(block, at)])
        if (side_of(block, at) == LOWER) found = at;
    return found;
}

TreeBlock *block_tree_holding(const BlockTree *tree, GuestAddress address) {
    TreeBlock *block = block_tree_last_up_to(tree, address);
    return block && address - block->start < max_u64(block->size_bytes, 1) ? block : NULL;
}
