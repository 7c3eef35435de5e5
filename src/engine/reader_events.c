// Checks the events among a thread's records, which the program may have overwritten, and acts on
// them. A function that returns false has found one that makes no sense.
#include "engine/l1_stage.h"

static bool take_partial(L1Visit *visit, const void *payload) {
    BlockTable *table = visit->run->result->blocks;
    PartialEvent event;
    memcpy(&event, payload, sizeof event);
    const Block *block = l1_block(visit, event.record[0]);
    if (!block || event.completed + (block->branch != BRANCH_NONE) > block->instruction_count ||
        event.completed > BLOCK_MAX_INSTRUCTIONS)
        return false;
    const BlockDetail *detail = block_detail(block);
    if (event.completed)
        block = block_table_add_prefix(table, block, (unsigned)event.completed);
    else if (detail->access_count && detail->accesses[0].form == FORM_STRING)
        block = table->blocks[detail->unfinished_number];
    else
        return false;
    if (!block) {
        run_fail_full(visit->run);
        return false;
    }
    for (bool done = visit->reader->skips_blocks; !done && !visit->run->failed;) {
        if (batch_is_full(&l1_batch(visit)->batch)) l1_send(visit, THEN_NOTHING, block->address);
        g_clear_pointer(&l1_batch(visit)->records, g_array_unref); // they would lack this block
        done = core_take_block(visit->reader->core, block, event.record, &l1_batch(visit)->batch);
    }
    return true;
}

static bool take_mark(L1Visit *visit, const EventHeader *header, const void *payload,
                      SimMarkKind kind) {
    QueuedBatch *queued = l1_batch(visit);
    queued->mark = (SimMark){.kind = kind};
    queued->instructions = header->instructions - visit->reader->first_instructions;
    if (kind == MARK_SIGNAL_ENTER || kind == MARK_SIGNAL_RETURN) {
        memcpy(&queued->mark.address, payload, sizeof queued->mark.address);
    } else {
        memcpy(queued->mark_name, ((const RegionMessage *)payload)->name, REGION_NAME_BYTES);
        queued->mark_name[REGION_NAME_BYTES] = 0;
        queued->mark.name = queued->mark_name;
    }
    l1_send(visit, THEN_MARK, header->next_address);
    return true;
}

static bool take_valgrind_news(L1Visit *visit, const EventHeader *header, const void *payload) {
    size_t size_bytes = 8 * (size_t)header->words - sizeof *header;
    g_autofree ValgrindNews *news = memcpy(g_malloc0(size_bytes + 1), payload, size_bytes);
    if (news->text_bytes > size_bytes - sizeof *news) return false;
    l1_batch(visit)->mark = (SimMark){.kind = MARK_VALGRIND, .news = g_steal_pointer(&news)};
    l1_send(visit, THEN_MARK, header->next_address);
    return true;
}

static bool take_spawn(L1Visit *visit, const void *payload) {
    Reader *parent = visit->reader;
    SpawnEvent event;
    memcpy(&event, payload, sizeof event);
    RingReader ring;
    if (!ring_open(&ring, visit->run->arena, event.slot)) return false;
    Space *space = event.definitions_slot == NO_SLOT
                       ? space_ref(parent->space)
                       : space_fork(visit->run, parent->space, &event);
    if (!space) return false;
    Process *process = event.same_process ? g_atomic_rc_box_acquire(parent->process)
                                          : g_atomic_rc_box_new0(Process);
    Reader *child = reader_new(visit->run, ring, space, process);
    const SimObserver *observer = visit->run->options->observer;
    if (observer && observer->spawn) {
        l1_batch(visit)->child = child;
        l1_send(visit, THEN_SPAWN, l1_batch(visit)->batch.next_address);
    } else {
        reader_start(child);
    }
    return true;
}

static bool take_heap_message(const L1Visit *visit, const EventHeader *header,
                              const void *payload) {
    const SimObserver *observer = visit->run->options->observer;
    const Reader *reader = visit->reader;
    SimHeapMessage message = {payload, 8 * (size_t)header->words - sizeof *header,
                              reader->ring.control->pid, space_find_mapping, reader->space};
    return observer && observer->heap_message && observer->heap_message(observer->self, &message);
}

static bool take_object_event(L1Visit *visit, const EventHeader *header, const void *payload) {
    QueuedBatch *queued = l1_batch(visit);
    SimObjectEvent taken = {queued->batch.miss_count, *(const ObjectEvent *)payload};
    ObjectEvent *event = &taken.event;
    if (!queued->objects || event->kind >= OBJECT_KIND_COUNT ||
        event->frame_count > OBJECT_MAX_FRAMES ||
        header->words != (sizeof *header + sizeof *event) / 8 + event->frame_count)
        return false;
    if (event->kind == OBJECT_IMAGE &&
        (!event->frame_count ||
         !space_find_mapping(visit->reader->space, event->other, &event->other)))
        return false;
    g_array_append_vals(queued->objects->events, &taken, sizeof taken / 8);
    g_array_append_vals(queued->objects->events, (const ObjectEvent *)payload + 1,
                        event->frame_count);
    if (event->is_urgent) l1_send(visit, THEN_NOTHING, header->next_address);
    return true;
}

static bool take_tool_message(L1Visit *visit, const EventHeader *header, const void *payload) {
    const RecorderSettings *settings = &visit->run->settings;
    if (header->tool >= settings->tool_count) return false;
    const char *tool = settings->tools[header->tool].name;
    size_t size_bytes = 8 * (size_t)header->words - sizeof *header;
    if (g_str_equal(tool, OBJECTS_TOOL_NAME))
        return size_bytes >= sizeof(ObjectEvent) && take_object_event(visit, header, payload);
    if (g_str_equal(tool, HEAP_TOOL_NAME)) return take_heap_message(visit, header, payload);
    if (g_str_equal(tool, VALGRIND_TOOL_NAME))
        return size_bytes >= sizeof(ValgrindNews) && take_valgrind_news(visit, header, payload);
    return size_bytes == sizeof(RegionMessage) &&
           take_mark(visit, header, payload,
                     ((const RegionMessage *)payload)->begins ? MARK_REGION_BEGIN
                                                              : MARK_REGION_END);
}

// Returns the reader that goes on with the slot, for the caller to start.
static Reader *take_exec(L1Visit *visit, const EventHeader *header, const void *payload) {
    Reader *old = visit->reader;
    ExecEvent event;
    memcpy(&event, payload, sizeof event);
    Space *space = space_new(visit->run, event.definitions_slot);
    if (!space) return NULL;
    Reader *new = reader_new(visit->run, old->ring, space, g_atomic_rc_box_new0(Process));
    new->first_instructions = header->instructions;
    new->first_syscalls = event.syscalls;
    new->follows_exec = old->space != NULL;
    old->process->ended_in_order = true;
    old->process->ended = true;
    SimThread *identity = &l1_batch(visit)->identity;
    identity->tid = (pid_t)event.old_tid;
    identity->ends_in_exec = true;
    copy_text(identity->name, event.old_name, sizeof identity->name);
    l1_send_last(visit, header->instructions, event.syscalls);
    return new;
}

static const struct {
    size_t payload_bytes; // at least
    bool is_mark;
    SimMarkKind mark;
} events[EVENT_KIND_COUNT] = {
    [EVENT_PARTIAL] = {sizeof(PartialEvent)},
    [EVENT_SIGNAL_ENTER] = {8, true, MARK_SIGNAL_ENTER},
    [EVENT_SIGNAL_RETURN] = {8, true, MARK_SIGNAL_RETURN},
    [EVENT_SPAWN] = {sizeof(SpawnEvent)},
    [EVENT_EXEC] = {sizeof(ExecEvent)},
    [EVENT_SKIP_BLOCKS] = {8},
    [EVENT_QUESTION] = {8},
};

static bool act_on_event(L1Visit *visit, const EventHeader *header, const void *payload) {
    Reader *reader = visit->reader;
    if (header->kind == EVENT_EXEC) return (visit->successor = take_exec(visit, header, payload));
    if (!reader->space) return false;
    if (events[header->kind].is_mark)
        return take_mark(visit, header, payload, events[header->kind].mark);
    if (header->kind == EVENT_SPAWN) return take_spawn(visit, payload);
    if (header->kind == EVENT_TOOL_MESSAGE) return take_tool_message(visit, header, payload);
    if (header->kind == EVENT_SKIP_BLOCKS) {
        reader->skips_blocks = *(const uint64_t *)payload;
        return true;
    }
    if (header->kind == EVENT_QUESTION) return l1_answer(visit, payload);
    if (header->kind == EVENT_PAUSE) return true;
    if (!reader->core) return false;
    if (header->kind == EVENT_PARTIAL) return take_partial(visit, payload);
    size_t count = (8 * (size_t)header->words - sizeof *header) / sizeof(AddressRange);
    core_set_huge_ranges(reader->core, payload, count);
    return true;
}

const uint64_t *l1_take_event(L1Visit *visit, const uint64_t *start, const uint64_t *end) {
    EventHeader header;
    memcpy(&header, start, sizeof header);
    if (header.tag != EVENT_TAG || header.kind >= EVENT_KIND_COUNT || header.words > end - start ||
        8 * (size_t)header.words < sizeof header + events[header.kind].payload_bytes)
        return NULL;
    l1_batch(visit)->batch.next_address = header.next_address;
    return act_on_event(visit, &header, start + sizeof header / 8) ? start + header.words : NULL;
}
