#include "engine/thread_events.h"

void thread_events_found_group(BatchFiller *filler) {
    ThreadReader *reader = filler->reader;
    BlockTable *blocks = filler->run->result->blocks;
    if (space_thread_group(reader->space) || !reader->core || !core_last_level(reader->core) ||
        blocks->model.rules != RULES_HARDWARE)
        return;
    space_set_thread_group(reader->space, thread_group_new(blocks, &reader->member, reader->core,
                                                           reader->ring.control));
    if (reader->filling) thread_group_begin_batch(&reader->member, reader->filling);
}

bool thread_event_take_sync(BatchFiller *filler, const void *payload) {
    static const ThreadPointKind kinds[SYNC_KIND_COUNT] = {
        [SYNC_PASSES] = THREAD_PASSES,
        [SYNC_WAKES] = THREAD_WAKES,
        [SYNC_EXITS] = THREAD_WAKES,
        [SYNC_WAITED] = THREAD_WAITED,
    };
    GroupMember *member = &filler->reader->member;
    SyncEvent event;
    memcpy(&event, payload, sizeof event);
    if (event.kind >= SYNC_KIND_COUNT) return false;
    if (!member->group) return true;
    thread_group_add_point(
        member, filler_batch(filler),
        (ThreadPoint){.kind = kinds[event.kind], .number = event.number, .after = event.after});
    if (event.kind == SYNC_EXITS) thread_group_give_up_core(member);
    return true;
}

bool thread_event_take_slice(BatchFiller *filler, const void *payload) {
    ThreadReader *reader = filler->reader;
    GroupMember *member = &reader->member;
    SliceEvent event;
    memcpy(&event, payload, sizeof event);
    thread_events_found_group(filler);
    if (!member->group) return true;
    if (member->slice) {
        QueuedBatch *queued = filler_batch(filler);
        queued->timed.ends_epoch = true;
        filler_send(filler, THEN_NOTHING, queued->batch.next_address);
        thread_group_end_slice(member);
    }
    if (!event.number) return true;
    // The slices give the order of all changes to memory.
    memory_order_leave(&reader->order);
    filler->is_held = !thread_group_begin_slice(member, event.number);
    if (filler->is_held) filler->may_go_on = false;
    return true;
}

// Adds the lines that one run of the block has loaded, from the last. Returns false at a store,
// which was work from before the wait.
static bool add_awaited_lines(ThreadPoint *point, const Block *block, const uint64_t *record,
                              uint32_t line_bytes) {
    const BlockDetail *detail = block_detail(block);
    for (unsigned i = detail->access_count - block_has_return_slot(block); i--;) {
        const AccessDefinition *access = &detail->accesses[i];
        // A read-modify-write just before the wait is a try at a lock.
        const bool is_look =
            access->kind == ACCESS_LOAD || (access->kind == ACCESS_MODIFY && !point->line_count);
        if (!is_look || point->line_count == MAX_AWAITED_LINES) return false;
        point->lines[point->line_count++] = access_base(access, record) / line_bytes;
        if (access->kind == ACCESS_MODIFY) return false;
    }
    return true;
}

// The records of the thread's last blocks lie just before the event, unless another event or the
// start of the chunk comes between.
static void find_awaited_lines(BatchFiller *filler, const uint64_t *event, ThreadPoint *point) {
    const RingReader *ring = &filler->reader->ring;
    const uint64_t *chunk = slot_chunk(ring->control, ring->position / CHUNK_BYTES),
                   *record = event;
    const BlockTable *table = filler->run->result->blocks;
    const Batch *batch = &filler_batch(filler)->batch;
    RecentBlocks recent = filler->reader->recent_blocks;
    recent_blocks_add(&recent, batch);
    for (uint32_t i = recent.count; i--;) {
        const Block *block = table->blocks[recent.numbers[i]];
        if (record - chunk < block_detail(block)->record_words) return;
        record -= block_detail(block)->record_words;
        if (filler_block(filler, *(const volatile uint64_t *)record) != block ||
            !add_awaited_lines(point, block, record, table->model.line_bytes))
            return;
    }
}

void thread_event_order_spin(BatchFiller *filler, const uint64_t *payload) {
    GroupMember *member = &filler->reader->member;
    if (!member->group || !filler->reader->mode.traces) return;
    SpinEvent event;
    memcpy(&event, payload, sizeof event);
    // One wait has several events, and only the first comes straight after the thread's look.
    ThreadPoint *point = &filler->reader->last_spin;
    if (!point->number) {
        *point = (ThreadPoint){.kind = THREAD_SPUN};
        find_awaited_lines(filler, payload - sizeof(EventHeader) / sizeof *payload, point);
    }
    point->number = event.number;
    thread_group_add_point(member, filler_batch(filler), *point);
}
