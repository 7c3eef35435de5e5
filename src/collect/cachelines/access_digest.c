#include "collect/cachelines/access_digest.h"

#include "base/numbers.h"

#include <string.h>

// What counts as just after a miss. It covers the way from a mutex's kind to its lock word.
enum { SOON_BLOCKS = 8, SOON_ACCESSES = 12 };

static unsigned offset_of(MemoryAccess access, uint32_t line_bytes) {
    return (unsigned)access & (line_bytes - 1);
}

static unsigned size_of(MemoryAccess access, uint32_t line_bytes) {
    const unsigned slack_bytes = MIN((unsigned)access_slack_bytes(access), line_bytes - 1);
    return line_bytes - MAX(slack_bytes, offset_of(access, line_bytes));
}

static uint64_t parts_used_soon(const Batch *batch, uint32_t index, uint32_t line_bytes) {
    const SharedAccess *miss = &batch->shared[index];
    const SharedAccess *end = batch->shared + MIN(batch->shared_count, index + SOON_ACCESSES);
    const uint32_t last_position = owner_position(miss->owner) + SOON_BLOCKS;
    uint64_t parts = 0;
    for (const SharedAccess *at = miss; at < end && owner_position(at->owner) <= last_position;
         at++)
        if (access_address(at->access ^ miss->access) < line_bytes)
            parts |= line_parts(offset_of(at->access, line_bytes), size_of(at->access, line_bytes),
                                line_bytes);
    return parts;
}

static LineUseKind kind_of(const SharedAccess *shared) {
    const LineUseKind kind = shared->access & ACCESS_IS_MODIFY  ? LINE_READ | LINE_WRITTEN
                             : shared->access & ACCESS_IS_STORE ? LINE_WRITTEN
                                                                : LINE_READ;
    return shared->flags & SHARED_IS_LOCKED ? kind | LINE_LOCKED : kind;
}

static DigestEntry *entry_for(AccessDigest *digest, const SharedAccess *shared, uint32_t block,
                              uint64_t parts_soon, uint32_t line_bytes) {
    const uint8_t instruction = owner_instruction(shared->owner);
    const uint64_t hash = digest_mix(shared->access + parts_soon * HASH_MULTIPLIER,
                                     (uint64_t)block << 40 | (uint64_t)instruction << 32);
    uint16_t *slot = &digest->slots[hash * HASH_MULTIPLIER >> (64 - DIGEST_BITS)];
    DigestEntry *entry = &digest->entries[*slot];
    if (*slot < digest->count && entry->access == shared->access && entry->user.block == block &&
        entry->user.instruction == instruction && entry->user.parts_used_soon == parts_soon)
        return entry;
    *slot = (uint16_t)digest->count++;
    entry = &digest->entries[*slot];
    *entry = (DigestEntry){
        .access = shared->access,
        .user = {parts_soon, .block = block, .instruction = instruction,
                 .kind = (uint8_t)kind_of(shared),
                 .offset = (uint8_t)offset_of(shared->access, line_bytes),
                 .size_bytes = (uint8_t)size_of(shared->access, line_bytes)},
    };
    return entry;
}

uint32_t access_digest_fill(AccessDigest *digest, const SimBatch *batch, uint32_t from,
                            uint32_t line_bytes) {
    const Batch *l1 = batch->l1;
    digest->count = 0;
    memset(digest->slots, 0, sizeof digest->slots);
    uint32_t index = from;
    for (; index < l1->shared_count && digest->count < DIGEST_SIZE; index++) {
        const SharedAccess *shared = &l1->shared[index];
        const uint32_t position = owner_position(shared->owner);
        if (batch->is_counted && !batch->is_counted[position]) continue;
        const bool is_miss = shared->flags & SHARED_IS_MISS,
                   is_true = shared->flags & SHARED_IS_TRUE;
        const uint64_t parts_soon =
            is_miss && !is_true ? parts_used_soon(l1, index, line_bytes) : 0;
        LineAccesses *sum =
            &entry_for(digest, shared, l1->blocks[position], parts_soon, line_bytes)->accesses;
        sum->count++;
        line_costs_add(&sum->costs,
                       &(LineCosts){is_miss, is_miss && is_true, shared->stall_cycles});
        sum->is_contended |= (shared->flags & SHARED_IS_CONTENDED) != 0;
    }
    return index;
}
