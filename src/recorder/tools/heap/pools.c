#include "recorder/tools/heap/pools.h"

#include "recorder/tools/common/modules.h"
#include "recorder/tools/heap/accesses.h"
#include "recorder/tools/heap/blocks.h"
#include "recorder/tools/heap/client_blocks.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/stack_marks.h"
#include "recorder/tools/heap/watcher.h"

// A pool is a TreeBlock whose start is its anchor, and whose size is that of its red zones.
static BlockTree pools;

void pools_forbid(Thread *thread, GuestAddress start, uint64_t size_bytes) {
    if (heap_watcher) heap_watcher->bytes_are_taken(start, size_bytes);
    if (!size_bytes || !stack_marks_admit(thread, (AddressRange){start, start + size_bytes}))
        return;
    if (!in_heap(start) && modules_hold_data(start)) accesses_widen(ALSO_GLOBALS);
    marks_forbid(start, size_bytes);
}

static void begin_block(Thread *thread, ClientKind kind, TreeBlock *pool, AddressRange range,
                        uint64_t red_bytes) {
    if (!range.start) return;
    client_block_add(kind, pool, range.start, range.end - range.start, request_stack(thread));
    marks_allow(range.start, range.end - range.start);
    pools_forbid(thread, range.start - red_bytes, red_bytes);
    pools_forbid(thread, range.end, red_bytes);
}

static void end_block(Thread *thread, TreeBlock *block, uint64_t red_bytes, StackId freed_at) {
    pools_forbid(thread, block->start - red_bytes, block->size_bytes + 2 * red_bytes);
    client_block_end(block, freed_at);
}

void pools_malloclike(Thread *thread, GuestAddress start, uint64_t size_bytes, uint32_t red_bytes) {
    begin_block(thread, CLIENT_MALLOCLIKE, NULL, (AddressRange){start, start + size_bytes},
                red_bytes);
}

void pools_freelike(Thread *thread, GuestAddress start, uint32_t red_bytes) {
    if (!start) return;
    TreeBlock *block = client_block_find(CLIENT_MALLOCLIKE, NULL, start);
    HeapSlot slot;
    if (block) {
        end_block(thread, block, red_bytes, request_stack(thread));
    } else if (slots_find_live(start, &slot)) {
        faults_bad_request(thread, FAULT_MISMATCHED_FREE, start);
        blocks_free(slot, request_stack(thread));
    } else {
        faults_bad_request(thread, FAULT_INVALID_FREE, start);
    }
}

static bool set_size(GuestAddress start, uint64_t old_bytes, uint64_t new_bytes) {
    TreeBlock *block = client_block_find(CLIENT_MALLOCLIKE, NULL, start);
    HeapSlot slot;
    if (!block)
        return slots_find_live(start, &slot) && slot.block->size_bytes == old_bytes &&
               blocks_set_size(slot, new_bytes);
    if (block->size_bytes != old_bytes) return false;
    client_block_move(block, start, new_bytes);
    return true;
}

void pools_resize(Thread *thread, GuestAddress start, uint64_t old_bytes, uint64_t new_bytes,
                  uint32_t red_bytes) {
    if (!new_bytes || !set_size(start, old_bytes, new_bytes)) {
        faults_bad_request(thread, FAULT_INVALID_FREE, start);
        return;
    }
    if (new_bytes > old_bytes) marks_allow(start + old_bytes, new_bytes - old_bytes);
    if (new_bytes != old_bytes)
        pools_forbid(thread, start + new_bytes,
                     max_u64(old_bytes, new_bytes) - new_bytes + red_bytes);
}

static TreeBlock *find_pool(GuestAddress anchor) {
    TreeBlock *pool = block_tree_first_from(&pools, anchor);
    return pool && pool->start == anchor ? pool : NULL;
}

static TreeBlock *need_pool(Thread *thread, GuestAddress anchor) {
    TreeBlock *pool = find_pool(anchor);
    if (!pool) faults_bad_request(thread, FAULT_UNKNOWN_POOL, anchor);
    return pool;
}

static TreeBlock *need_block(Thread *thread, GuestAddress anchor, GuestAddress start) {
    const TreeBlock *pool = need_pool(thread, anchor);
    TreeBlock *block = pool ? client_block_find(pool->kind, pool, start) : NULL;
    if (pool && !block) faults_bad_request(thread, FAULT_INVALID_FREE, start);
    return block;
}

bool pool_exists(GuestAddress anchor) {
    return find_pool(anchor);
}

// Memcheck aborts if the pool exists already. Here the old one goes on.
void pool_create(GuestAddress anchor, uint32_t red_bytes, unsigned flags) {
    if (find_pool(anchor)) return;
    TreeBlock *pool = tree_block_new();
    *pool = (TreeBlock){anchor,
                        red_bytes,
                        .next = pool,
                        .previous = pool,
                        .kind = flags & POOL_IS_META ? CLIENT_IN_METAPOOL : CLIENT_IN_POOL,
                        .flags = (uint8_t)flags};
    block_tree_insert(&pools, pool);
}

void pool_destroy(Thread *thread, GuestAddress anchor) {
    TreeBlock *pool = need_pool(thread, anchor);
    if (!pool) return;
    while (pool->next != pool) end_block(thread, pool->next, pool->size_bytes, 0);
    block_tree_remove(&pools, pool);
    tree_block_free(pool);
}

void pool_move(Thread *thread, GuestAddress anchor, GuestAddress new_anchor) {
    TreeBlock *pool = need_pool(thread, anchor);
    if (!pool) return;
    block_tree_remove(&pools, pool);
    pool->start = new_anchor;
    block_tree_insert(&pools, pool);
}

void pool_allocate(Thread *thread, GuestAddress anchor, GuestAddress start, uint64_t size_bytes) {
    TreeBlock *pool = need_pool(thread, anchor);
    if (pool)
        begin_block(thread, pool->kind, pool, (AddressRange){start, start + size_bytes},
                    pool->size_bytes);
}

static void free_inner_blocks(Thread *thread, const TreeBlock *outer, StackId stack) {
    const BlockTree *tree = &client_blocks[CLIENT_MALLOCLIKE];
    GuestAddress end = outer->start + outer->size_bytes;
    for (TreeBlock *inner = block_tree_first_from(tree, outer->start), *next;
         inner && inner->start + inner->size_bytes <= end; inner = next) {
        next = block_tree_next(tree, inner);
        end_block(thread, inner, outer->pool->size_bytes, stack);
    }
}

void pool_free(Thread *thread, GuestAddress anchor, GuestAddress start) {
    TreeBlock *block = need_block(thread, anchor, start);
    if (!block) return;
    StackId stack = request_stack(thread);
    if (block->pool->flags & POOL_FREES_INNER_BLOCKS) free_inner_blocks(thread, block, stack);
    end_block(thread, block, block->pool->size_bytes, stack);
}

void pool_trim(Thread *thread, GuestAddress anchor, AddressRange kept) {
    TreeBlock *pool = need_pool(thread, anchor);
    if (!pool) return;
    StackId stack = request_stack(thread);
    for (TreeBlock *block = pool->next, *next; block != pool; block = next) {
        next = block->next;
        AddressRange old = {block->start, block->start + block->size_bytes};
        AddressRange left = {max_u64(old.start, kept.start), min_u64(old.end, kept.end)};
        if (old.start >= kept.end || old.start + max_u64(block->size_bytes, 1) <= kept.start) {
            end_block(thread, block, pool->size_bytes, stack);
        } else if (left.start != old.start || left.end != old.end) {
            client_block_move(block, left.start, left.end - left.start);
            pools_forbid(thread, old.start, left.start - old.start);
            pools_forbid(thread, left.end, old.end - left.end);
        }
    }
}

void pool_change(Thread *thread, GuestAddress anchor, GuestAddress start, GuestAddress new_start,
                 uint64_t new_bytes) {
    TreeBlock *block = need_block(thread, anchor, start);
    if (block) client_block_move(block, new_start, new_bytes);
}
