#include "engine/spin_count.h"

#include "trace/thread_event.h"

// An attributed event has 32 bits for its count. Any more waits for the next charge.
static void charge(ThreadReader *reader, Batch *batch, uint32_t owner) {
    const uint64_t count = MIN(reader->uncharged_spin, UINT32_MAX);
    const Miss added = miss_that_only_counts(owner, SIM_SPIN_INSTRUCTIONS, count);
    Miss *last = batch->miss_count ? &batch->misses[batch->miss_count - 1] : NULL;
    if (last && last->owner == owner && last->flags == added.flags &&
        last->access + count <= UINT32_MAX)
        last->access += count;
    else
        batch->misses[batch->miss_count++] = added;
    reader->uncharged_spin -= count;
}

void spin_count_take(BatchFiller *filler, const void *payload) {
    ThreadReader *reader = filler->reader;
    SpinEvent event;
    memcpy(&event, payload, sizeof event);
    if (reader->skips_blocks || !reader->mode.weight) return;
    reader->uncharged_spin += event.instructions;
    Batch *batch = &filler_batch(filler)->batch;
    if (!reader->uncharged_spin || !batch->block_count || batch_is_full(batch)) return;
    const uint32_t position = batch->block_count - 1;
    const Block *block = filler->run->result->blocks->blocks[batch->blocks[position]];
    charge(reader, batch, owner_make(position, block->instruction_count - 1U));
}

void spin_count_charge_next_block(BatchFiller *filler) {
    Batch *batch = &filler_batch(filler)->batch;
    // The models take no block into a full batch, and a count must not be left without its block.
    if (batch->miss_count + batch->shared_count + 1 < BATCH_FULL_MISSES)
        charge(filler->reader, batch, owner_make(batch->block_count, 0));
}
