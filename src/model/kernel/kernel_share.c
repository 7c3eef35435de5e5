#include "model/kernel/kernel_share.h"

static void add_cost(const KernelShare *share, const PageWork *work, uint64_t call_centicycles,
                     uint32_t owner, Batch *batch) {
    uint64_t cycles = (call_centicycles + kernel_cost_of_pages(share->keys, work)) / 100;
    if (!cycles && !work->faults) return;
    uint32_t count = batch->kernel_cost_count;
    bool joins_last =
        count == BATCH_MAX_KERNEL_COSTS || (count && batch->kernel_costs[count - 1].owner == owner);
    if (!joins_last) batch->kernel_costs[batch->kernel_cost_count++] = (KernelCost){.owner = owner};
    KernelCost *last = &batch->kernel_costs[batch->kernel_cost_count - 1];
    last->faults += (uint32_t)work->faults;
    last->cycles += cycles;
    if (work->faults) last->fault_cycles += cycles;
}

// As Linux on x86-64, which flushes everything rather than more than a few pages one by one.
static void flush_tlbs(PageRange pages, Batch *batch) {
    enum { MOST_SINGLE_FLUSHES = 33 }; // its tlb_single_page_flush_ceiling
    const uint64_t count = pages.end - pages.first;
    if (!count || batch->flush_count == BATCH_MAX_FLUSHES) return;
    batch->flushes[batch->flush_count++] = (TlbFlush){
        .start = pages.first << KERNEL_PAGE_SHIFT,
        .size_bytes = count <= MOST_SINGLE_FLUSHES ? (uint32_t)count * KERNEL_PAGE_BYTES : 0,
        .misses_before = batch->miss_count,
    };
}

unsigned kernel_share_access(KernelShare *share, uint64_t address, bool writes, uint32_t owner,
                             Batch *batch) {
    const uint64_t page = (address & ACCESS_ADDRESS_MASK) >> KERNEL_PAGE_SHIFT;
    unsigned state = page_table_get(share->pages, page);
    if (!page_state_faults(state, writes)) return state;
    PageWork work = {0};
    unsigned new_state = virtual_memory_access(share->memory, page, writes, &work);
    add_cost(share, &work, 0, owner, batch);
    bool was_split = state & ~new_state & PAGE_HUGE;
    if (was_split) flush_tlbs((PageRange){page, page + 1}, batch);
    return new_state;
}

void kernel_share_use_bytes(KernelShare *share, uint64_t start, uint64_t size_bytes, uint32_t owner,
                            Batch *batch) {
    for (uint64_t count; size_bytes; start += count, size_bytes -= count) {
        start &= ACCESS_ADDRESS_MASK;
        count = MIN(size_bytes, KERNEL_PAGE_BYTES - start % KERNEL_PAGE_BYTES);
        if (!(page_table_get(share->pages, start >> KERNEL_PAGE_SHIFT) & PAGE_WATCHED)) continue;
        PageWork work = {0};
        virtual_memory_use_image(share->memory, (AddressRange){start, start + count}, &work);
        if (work.faults) add_cost(share, &work, 0, owner, batch);
    }
}

void kernel_share_fetch(KernelShare *share, const Block *block, Batch *batch) {
    if (share->fetched_blocks) share->fetched_blocks[block->number] = true;
    uint64_t address = block->address;
    for (unsigned i = 0; i < block->instruction_count; i++) {
        const uint32_t owner = owner_make(batch->block_count, i);
        const uint64_t size_bytes = block->instructions[i].size_bytes;
        kernel_share_access(share, address, false, owner, batch);
        kernel_share_access(share, address + size_bytes - 1, false, owner, batch);
        kernel_share_use_bytes(share, address, size_bytes, owner, batch);
        address += size_bytes;
    }
}

bool kernel_call_is_valid(const KernelCall *call) {
    return call->kind < CALL_KIND_COUNT && call->fate < BYTES_FATE_COUNT &&
           call->use < BUFFER_USE_COUNT && call->size_bytes <= CALL_MAX_BYTES;
}

void kernel_share_call(KernelShare *share, const KernelCall *call, uint32_t owner, Batch *batch) {
    g_assert(kernel_call_is_valid(call));
    const uint32_t entry_cost = call->kind < CALL_FURTHER_BUFFER ? share->entry_cost : 0;
    add_cost(share, &(PageWork){.faults = call->kind == CALL_FAULT_SIGNAL},
             entry_cost + kernel_cost_of_call(share->keys, call), owner, batch);
    // Some devices accept any address, since they do not use the buffer.
    if (call->use == BUFFER_UNUSED || call->address > ACCESS_ADDRESS_MASK - call->size_bytes)
        return;
    for (uint64_t address = call->address; address < call->address + call->size_bytes;
         address = (address | (KERNEL_PAGE_BYTES - 1)) + 1)
        kernel_share_access(share, address, call->use == BUFFER_WRITTEN, owner, batch);
    kernel_share_use_bytes(share, call->address, call->size_bytes, owner, batch);
}

ChangeEffects kernel_share_change(KernelShare *share, const MemoryChange *change, uint32_t owner,
                                  Batch *batch) {
    ChangeEffects effects = virtual_memory_change(share->memory, change);
    add_cost(share, &effects.work, 0, owner, batch);
    flush_tlbs(effects.revoked, batch);
    return effects;
}

// `further` is how many events are left for cycles that do not fit in one.
static AttributedEvent *count_cycles(uint32_t owner, SimEvent event, uint64_t left,
                                     AttributedEvent *next, unsigned *further, SimCounts *counts) {
    while (left) {
        uint64_t cycles = MIN(left, UINT32_MAX);
        counts->of[event] += cycles;
        *next++ = event_of_owner(owner, event, cycles);
        left -= cycles;
        if (!*further) break;
        *further -= left != 0;
    }
    return next;
}

static AttributedEvent *count_cost(KernelCost cost, AttributedEvent *next, unsigned *further,
                                   SimCounts *counts) {
    counts->of[SIM_PAGE_FAULTS] += cost.faults;
    if (cost.faults) *next++ = event_of_owner(cost.owner, SIM_PAGE_FAULTS, cost.faults);
    next = count_cycles(cost.owner, SIM_KERNEL_CYCLES, cost.cycles, next, further, counts);
    return count_cycles(cost.owner, SIM_PAGE_FAULT_CYCLES, cost.fault_cycles, next, further,
                        counts);
}

AttributedEvent *kernel_costs_count(const Batch *batch, KernelCost *carried,
                                    AttributedEvent *events, SimCounts *counts) {
    if (!batch->block_count) {
        for (uint32_t i = 0; i < batch->kernel_cost_count; i++) {
            carried->faults += batch->kernel_costs[i].faults;
            carried->cycles += batch->kernel_costs[i].cycles;
            carried->fault_cycles += batch->kernel_costs[i].fault_cycles;
        }
        return events;
    }
    unsigned further = MAX_FURTHER_COST_EVENTS;
    events = count_cost(*carried, events, &further, counts);
    *carried = (KernelCost){0};
    for (uint32_t i = 0; i < batch->kernel_cost_count; i++)
        events = count_cost(batch->kernel_costs[i], events, &further, counts);
    return events;
}
