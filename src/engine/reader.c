#include "engine/reader.h"

#include "base/debug.h"

#include <string.h>

ThreadReader *reader_new(SimRun *run, RingReader ring, TracedSpace *space, TracedProcess *process) {
    ThreadReader *reader = g_new0(ThreadReader, 1);
    reader->run = run;
    reader->ring = ring;
    reader->space = space;
    reader->process = process;
    process->reader_count++;
    reader->last_head = NO_HEAD;
    reader->begun_us = g_get_monotonic_time();
    if (!run->settings.switches_modes)
        reader->mode = (ThreadMode){run->settings.record_blocks, .in_window = true, .weight = 1};
    if (space && run->settings.record_blocks) reader->core = core_new(&run->core_settings);
    if (reader->core) core_share_code(reader->core, space_compiled_code(space));
    if (space && run->settings.reports_kernel) {
        core_use_memory(reader->core, space_memory(space));
        memory_order_join(&reader->order, space_memory_order(space), ring.control, ring.position);
    }
    return reader;
}

ThreadReader *reader_new_first(SimRun *run) {
    RingReader ring;
    if (!ring_open(&ring, run->arena, 0)) g_assert_not_reached();
    return reader_new(run, ring, NULL, g_atomic_rc_box_new0(TracedProcess));
}

void reader_free(ThreadReader *reader) {
    core_free(reader->core);
    g_clear_pointer(&reader->pending_calls, g_array_unref);
    virtual_memory_unref(reader->forked_memory);
    space_unref(reader->space);
    g_atomic_rc_box_release(reader->process);
    g_free(reader);
}

bool reader_writer_has_ended(const ThreadReader *reader) {
    return reader->process->ended || atomic_load(&reader->ring.control->closed);
}

void reader_start(ThreadReader *reader) {
    reader->thread.order = reader->run->readers_started++;
    debug_log(DEBUG_ENGINE, "thread %zu is read from slot %u", reader->thread.order,
              reader->ring.slot);
    scheduler_add_thread(reader->run->scheduler, reader,
                         (ThreadWriter){reader->ring.control, &reader->process->ended},
                         &reader->scheduled);
}

void recent_blocks_add(RecentBlocks *recent, const Batch *batch) {
    const uint32_t most = G_N_ELEMENTS(recent->numbers), added = MIN(most, batch->block_count);
    const uint32_t kept = MIN(recent->count, most - added);
    memmove(recent->numbers, recent->numbers + recent->count - kept, kept * sizeof(uint32_t));
    memcpy(recent->numbers + kept, batch->blocks + batch->block_count - added,
           added * sizeof(uint32_t));
    recent->count = kept + added;
}
