#include "recorder/core/recovery.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/assert.h"
#include "recorder/linux/kernel_report.h"
#include "recorder/linux/sync_report.h"

#include <string.h>

PartialEvent recovery_cut_block(Thread *thread, const Fragment *fragment, unsigned completed) {
    recorder_assert(completed <= fragment->instruction_count);
    Context *context = &thread->context;
    PartialEvent partial = {.completed = completed};
    unsigned undone = fragment->instruction_count - completed;
    if (!thread->traces) {
        context->cursor -= undone;
        return partial;
    }
    if (thread_counts_traced_work()) context->work -= undone;
    uint64_t *record = (uint64_t *)context->cursor - fragment->record_words;
    ring_set_position(&thread->ring, record);
    // Words beyond the chunk have not been written yet, since that would have moved the record.
    size_t room_words = (size_t)(ring_chunk_end(&thread->ring) - record);
    memcpy(partial.record, record, sizeof *record * min_u64(fragment->record_words, room_words));
    thread_give_cursor(thread);
    return partial;
}

void recovery_send_partial(Thread *thread, const Fragment *fragment, const PartialEvent *partial) {
    if (!thread->traces) return;
    // An event says where the block before it went, which is to the start of this one.
    GuestAddress pc = thread->context.pc;
    thread->context.pc = fragment->pc;
    thread_send_event(thread, EVENT_PARTIAL, partial, sizeof *partial);
    thread->context.pc = pc;
    thread_give_cursor(thread);
}

void recovery_uncount_last(Thread *thread, const Fragment *fragment) {
    PartialEvent partial = recovery_cut_block(thread, fragment, fragment->instruction_count - 1U);
    if (partial.completed) recovery_send_partial(thread, fragment, &partial);
}

bool recovery_is_chunk_guard(const Thread *thread, GuestAddress address) {
    return thread->traces && address - (uint64_t)ring_chunk_end(&thread->ring) < ARENA_PAGE_BYTES;
}

uint64_t *recovery_move_record(Thread *thread, const Fragment *fragment, uint64_t *record) {
    Ring *ring = &thread->ring;
    ring_set_position(ring, record);
    size_t written_words = (size_t)(ring_chunk_end(ring) - record);
    recorder_assert(written_words < fragment->record_words);
    TOOLS_CALL(chunk_filled, thread);
    ring_next_chunk(ring, fragment->pc);
    thread->context.pc = fragment->pc; // a tool's message says where the last block went
    kernel_report_changes_seen(thread);
    sync_report_progress(thread);
    TOOLS_CALL(chunk_begun, thread);
    return memcpy(ring->next, record, sizeof *record * written_words);
}
