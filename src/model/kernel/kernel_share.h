// The kernel's share of one thread's time. In the L1 stage, the thread's page faults and system
// calls become the KernelCosts of a batch. The outer stage adds those up, and attributes them.
// They may also add TlbFlushes to the batch, which the caller must apply to its first level.
#pragma once

#include "model/batch.h"
#include "model/kernel/virtual_memory.h"

// The L1 stage's part.
typedef struct {
    VirtualMemory *memory; // NULL if the kernel is not simulated
    const PageTable *pages;
    const CpuKernel *keys;
    uint32_t entry_cost; // its part of entering and leaving the kernel, for a system call
    uint64_t revocations_seen;
    bool *fetched_blocks; // by Block.number, under the neutral layout; else NULL
} KernelShare;

// An access by the instruction `owner`, which may fault. Returns the page's state afterwards.
unsigned kernel_share_access(KernelShare *share, uint64_t address, bool writes, uint32_t owner,
                             Batch *batch);

// Follows the access to the pages of these bytes. Any new ones of an image may cost a fault.
void kernel_share_use_bytes(KernelShare *share, uint64_t start, uint64_t size_bytes, uint32_t owner,
                            Batch *batch);

// Whether the block's code may have bytes that kernel_share_fetch() has yet to price.
static inline bool kernel_share_is_new_code(const KernelShare *share, const Block *block) {
    return share->fetched_blocks && !share->fetched_blocks[block->number];
}

// Whether the block can be fetched with no fault. It spans at most two pages.
static inline bool kernel_share_has_code(const KernelShare *share, const Block *block) {
    if (kernel_share_is_new_code(share, block)) return false;
    const uint64_t last = (block->address + block->size_bytes - 1) & ACCESS_ADDRESS_MASK;
    return !share->pages || (page_table_get(share->pages, block->address >> KERNEL_PAGE_SHIFT) &&
                             page_table_get(share->pages, last >> KERNEL_PAGE_SHIFT));
}

// Accesses the code of the block that is about to join the batch.
void kernel_share_fetch(KernelShare *share, const Block *block, Batch *batch);

// Whether the host can apply a call that it has read from a trace.
bool kernel_call_is_valid(const KernelCall *call);

// These attribute their cost to the instruction `owner`.
void kernel_share_call(KernelShare *share, const KernelCall *call, uint32_t owner, Batch *batch);
ChangeEffects kernel_share_change(KernelShare *share, const MemoryChange *change, uint32_t owner,
                                  Batch *batch);

// An AttributedEvent's count has 32 bits, so a larger cost takes several. This many further ones
// in a batch are over an hour of the kernel's time, and anything beyond them is dropped.
enum { MAX_FURTHER_COST_EVENTS = 4096 };
enum { MAX_KERNEL_EVENTS = 3 * (BATCH_MAX_KERNEL_COSTS + 1) + MAX_FURTHER_COST_EVENTS };

// The outer stage's part. A batch with no blocks leaves its costs in `carried`, for the first
// instruction that follows. Returns the end of the events that it has written.
AttributedEvent *kernel_costs_count(const Batch *batch, KernelCost *carried,
                                    AttributedEvent *events, SimCounts *counts);
