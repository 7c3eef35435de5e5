#include "recorder/tools/heap/client_blocks.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/state.h"

BlockTree client_blocks[CLIENT_KIND_COUNT];

static BlockTree freed_blocks;

bool client_blocks_exist(void) {
    for (ClientKind kind = 0; kind < CLIENT_KIND_COUNT; kind++)
        if (client_blocks[kind].count) return true;
    return false;
}

// Whether the block counts among those in use. Memcheck counts no pool's blocks there; `heap`
// counts no byte twice.
static bool is_in_totals(const TreeBlock *block) {
    if (heap_settings.is_memcheck) return !block->pool;
    return !in_heap(block->start);
}

TreeBlock *client_block_add(ClientKind kind, TreeBlock *pool, GuestAddress start,
                            uint64_t size_bytes, StackId stack) {
    client_blocks_forget_freed(start, size_bytes);
    TreeBlock *block = tree_block_new();
    *block = (TreeBlock){start, size_bytes, .pool = pool, .allocated_at = stack, .kind = kind};
    block_tree_insert(&client_blocks[kind], block);
    if (pool) {
        block->next = pool->next;
        block->previous = pool;
        pool->next = pool->next->previous = block;
    }
    if (is_in_totals(block)) {
        totals_add(&block_totals, stack, size_bytes);
    } else if (heap_settings.is_memcheck) {
        block_totals.usage.allocated.bytes += size_bytes;
        block_totals.usage.allocated.blocks++;
    }
    return block;
}

TreeBlock *client_block_find(ClientKind kind, const TreeBlock *pool, GuestAddress start) {
    const BlockTree *tree = &client_blocks[kind];
    TreeBlock *block = block_tree_first_from(tree, start);
    while (block && block->start == start && block->pool != pool)
        block = block_tree_next(tree, block);
    return block && block->start == start ? block : NULL;
}

void client_block_move(TreeBlock *block, GuestAddress start, uint64_t size_bytes) {
    bool was_in_totals = is_in_totals(block);
    uint64_t old_bytes = block->size_bytes;
    block_tree_remove(&client_blocks[block->kind], block);
    block->start = start;
    block->size_bytes = size_bytes;
    block_tree_insert(&client_blocks[block->kind], block);
    client_blocks_forget_freed(start, size_bytes);
    totals_change(block->allocated_at, (HeapAmount){was_in_totals ? old_bytes : 0, was_in_totals},
                  (HeapAmount){is_in_totals(block) ? size_bytes : 0, is_in_totals(block)});
}

void client_block_end(TreeBlock *block, StackId freed_at) {
    block_tree_remove(&client_blocks[block->kind], block);
    if (is_in_totals(block))
        totals_remove(&block_totals, block->allocated_at, (HeapAmount){block->size_bytes, 1});
    if (block->pool) {
        block->previous->next = block->next;
        block->next->previous = block->previous;
    }
    // Freed blocks must not overlap, and those within a metapool's block say more than it does.
    if (!freed_at || block->kind == CLIENT_IN_METAPOOL) {
        tree_block_free(block);
        return;
    }
    client_blocks_forget_freed(block->start, block->size_bytes);
    block->pool = NULL;
    block->freed_at = freed_at;
    block_tree_insert(&freed_blocks, block);
}

const TreeBlock *client_block_freed(GuestAddress address) {
    return block_tree_holding(&freed_blocks, address);
}

AddressRange client_blocks_forget_freed(GuestAddress start, uint64_t size_bytes) {
    AddressRange hull = {start, start + size_bytes};
    GuestAddress last = start + min_u64(max_u64(size_bytes, 1) - 1, UINT64_MAX - start);
    for (TreeBlock *block; (block = block_tree_last_up_to(&freed_blocks, last)) &&
                           block->start + max_u64(block->size_bytes, 1) > start;) {
        hull.start = min_u64(hull.start, block->start);
        hull.end = max_u64(hull.end, block->start + block->size_bytes);
        block_tree_remove(&freed_blocks, block);
        tree_block_free(block);
    }
    return hull;
}

void client_blocks_allow_freed(ClientKind kind) {
    for (TreeBlock *block = block_tree_first_from(&freed_blocks, 0), *next; block; block = next) {
        next = block_tree_next(&freed_blocks, block);
        if (block->kind != kind) continue;
        marks_allow(block->start, block->size_bytes);
        block_tree_remove(&freed_blocks, block);
        tree_block_free(block);
    }
}

typedef struct {
    const TreeBlock *block;
    uint64_t distance_bytes; // 0 for an address within it
} NearestBlock;

static void consider(NearestBlock *best, const TreeBlock *block, GuestAddress address) {
    if (!block) return;
    uint64_t offset = address - block->start;
    uint64_t distance_bytes = address < block->start       ? -offset
                              : offset < block->size_bytes ? 0
                                                           : offset - block->size_bytes + 1;
    if (distance_bytes < best->distance_bytes) *best = (NearestBlock){block, distance_bytes};
}

static void consider_tree(NearestBlock *best, const BlockTree *tree, GuestAddress address) {
    consider(best, block_tree_last_up_to(tree, address), address);
    consider(best, block_tree_first_from(tree, address), address);
}

const TreeBlock *client_block_nearest(GuestAddress address) {
    enum { CLOSE_BYTES = 32 };
    NearestBlock best = {NULL, CLOSE_BYTES + 1};
    consider_tree(&best, &client_blocks[CLIENT_IN_POOL], address);
    consider_tree(&best, &client_blocks[CLIENT_MALLOCLIKE], address);
    consider_tree(&best, &freed_blocks, address);
    if (!best.block) consider_tree(&best, &client_blocks[CLIENT_IN_METAPOOL], address);
    if (!best.block) consider_tree(&best, &client_blocks[CLIENT_OBSERVED], address);
    return best.block;
}
