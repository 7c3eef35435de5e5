#include "engine/batch_filler.h"

#include "base/debug.h"

QueuedBatch *filler_batch(BatchFiller *filler) {
    ThreadReader *reader = filler->reader;
    if (reader->filling) return reader->filling;
    QueuedBatch *queued = reader->filling = batch_pool_take(filler->run->batches);
    const SlotControl *control = reader->ring.control;
    queued->identity =
        (SimThread){.pid = control->pid, .tid = control->tid, .begun_us = reader->begun_us};
    copy_shared_text(queued->identity.name, control->name, sizeof control->name);
    queued->cargo.batch_number = reader->batches_made++;
    if (observer_list_wants_records(&filler->run->observers, queued->cargo.batch_number))
        queued->cargo.records = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (reader->member.group) thread_group_begin_batch(&reader->member, queued);
    return queued;
}

void filler_send(BatchFiller *filler, BatchSequel sequel, uint64_t next_address) {
    QueuedBatch *queued = filler_batch(filler);
    queued->sequel = sequel;
    queued->cargo.mode = filler->reader->mode;
    queued->batch.next_address = next_address;
    debug_count("engine: batches", 1);
    debug_count("engine: blocks in batches", queued->batch.block_count);
    debug_count("engine: L1 misses in batches", queued->batch.miss_count);
    filler->reader->filling = NULL;
    if (filler->reader->member.group) {
        recent_blocks_add(&filler->reader->recent_blocks, &queued->batch);
        thread_group_send(&filler->reader->member, queued);
    }
    filler->may_go_on = scheduler_queue_batch(filler->reader->scheduled, &queued->link);
}

void filler_take_slot_counts(BatchFiller *filler, uint64_t instructions, uint64_t syscalls) {
    ThreadReader *reader = filler->reader;
    QueuedBatch *queued = filler_batch(filler);
    queued->counted_instructions += instructions - reader->instructions_taken;
    queued->syscalls += syscalls - reader->syscalls_taken;
    reader->instructions_taken = instructions;
    reader->syscalls_taken = syscalls;
}

void filler_send_last(BatchFiller *filler, uint64_t instructions, uint64_t syscalls) {
    QueuedBatch *queued = filler_batch(filler);
    queued->uncharged_spin = filler->reader->uncharged_spin;
    queued->identity.pid = filler->reader->ring.control->pid;
    filler_take_slot_counts(filler, instructions, syscalls);
    filler->run->instructions_counted += instructions - filler->reader->first_instructions;
    filler_send(filler, THEN_END, queued->batch.next_address);
}
