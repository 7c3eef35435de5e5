// A function that returns false has found an event that makes no sense.
#include "engine/trace_events.h"

#include "base/debug.h"
#include "engine/kernel_events.h"
#include "engine/mode_events.h"
#include "engine/recorder_log.h"
#include "engine/spin_count.h"
#include "engine/thread_events.h"

#include <inttypes.h>

// A signal has cut a block short. What did run is simulated as a block of its own.
static bool take_partial(BatchFiller *filler, const void *payload) {
    BlockTable *table = filler->run->result->blocks;
    PartialEvent event;
    memcpy(&event, payload, sizeof event);
    const Block *block = filler_block(filler, event.record[0]);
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
        run_fail_full(filler->run);
        return false;
    }
    // A long string instruction may fill several batches.
    for (bool done = filler->reader->skips_blocks; !done && !filler->run->failed;) {
        if (batch_is_full(&filler_batch(filler)->batch))
            filler_send(filler, THEN_NOTHING, block->address);
        g_clear_pointer(&filler_batch(filler)->cargo.records,
                        g_array_unref); // they would lack this block
        done = core_take_block(filler->reader->core, block, event.record,
                               &filler_batch(filler)->batch);
    }
    return true;
}

static void send_batch_before(BatchFiller *filler, const EventHeader *header, BatchSequel sequel) {
    filler_take_slot_counts(filler, header->instructions, filler->reader->syscalls_taken);
    filler_send(filler, sequel, header->next_address);
}

static bool take_signal(BatchFiller *filler, const EventHeader *header, const uint64_t *payload) {
    filler_batch(filler)->event = (ThreadEvent){
        header->kind == EVENT_SIGNAL_ENTER ? THREAD_ENTERS_HANDLER : THREAD_LEAVES_HANDLER,
        .address = *payload};
    send_batch_before(filler, header, THEN_THREAD_EVENT);
    return true;
}

static bool take_spawn(BatchFiller *filler, const void *payload) {
    ThreadReader *parent = filler->reader;
    SpawnEvent event;
    memcpy(&event, payload, sizeof event);
    RingReader ring;
    if (!ring_open(&ring, filler->run->arena, event.slot)) return false;
    TracedSpace *space =
        event.definitions_slot == NO_SLOT
            ? space_ref(parent->space)
            : space_fork(filler->run, parent->space, &event, parent->forked_memory);
    g_clear_pointer(&parent->forked_memory, virtual_memory_unref);
    if (!space) return false;
    TracedProcess *process = event.same_process ? g_atomic_rc_box_acquire(parent->process)
                                                : g_atomic_rc_box_new0(TracedProcess);
    ThreadReader *child = reader_new(filler->run, ring, space, process);
    child->borrows_memory =
        space == parent->space && (parent->borrows_memory || !event.same_process);
    debug_log(DEBUG_ENGINE, "thread %zu starts a %s in slot %u", parent->thread.order,
              event.same_process ? "thread" : "process", event.slot);
    if (event.same_process) thread_events_found_group(filler);
    QueuedBatch *queued = filler_batch(filler);
    if (space == parent->space && parent->member.group) {
        thread_group_join(parent->member.group, &child->member, child->core, ring.control);
        queued->timed.child = &child->member.interleaved;
    }
    child->awaits_parent = true;
    queued->child = child;
    filler_send(filler, THEN_SPAWN, queued->batch.next_address);
    reader_start(child);
    return true;
}

static uint32_t payload_bytes(const EventHeader *header) {
    return 8U * header->words - (uint32_t)sizeof *header;
}

static bool take_tool_message(BatchFiller *filler, const EventHeader *header, const void *payload) {
    const ThreadReader *reader = filler->reader;
    QueuedBatch *queued = filler_batch(filler);
    uint32_t instructions_to_time = UINT32_MAX; // unchanged
    bool starts_afresh = false;
    SimSender sender = {reader->ring.control->pid, (void *)payload,
                        space_find_mapping,        reader->space,
                        &instructions_to_time,     &starts_afresh};
    MessageFate fate = observer_list_receive(&filler->run->observers, &queued->cargo, header->tool,
                                             &(SimMessage){(uint16_t)queued->batch.miss_count,
                                                           (uint16_t)queued->batch.shared_count,
                                                           payload_bytes(header)},
                                             &sender);
    debug_count("engine: messages of tools", 1);
    if (fate == MESSAGE_ENDS_BATCH) send_batch_before(filler, header, THEN_NOTHING);
    if (starts_afresh && reader->core)
        core_start_afresh(reader->core, &filler_batch(filler)->batch);
    if (instructions_to_time != UINT32_MAX && reader->core)
        core_time_all(reader->core, instructions_to_time);
    return fate != MESSAGE_IS_DAMAGED;
}

static void tell_host_pid(BatchFiller *filler) {
    SlotControl *control = filler->reader->ring.control;
    pid_t pid = arena_find_lock_holder(filler->run->arena, filler->reader->ring.slot);
    if (pid <= 0) return;
    SimThread *identity = &filler_batch(filler)->identity;
    if (control->tid == control->pid) control->tid = pid;
    control->pid = pid;
    control->host_pid = pid;
    identity->pid = pid;
    identity->tid = control->tid;
    copy_shared_text(identity->name, control->name, sizeof control->name);
}

// The thread that asked waits until this returns.
static bool answer(BatchFiller *filler, uint64_t question) {
    debug_log(DEBUG_ENGINE, "thread %zu asks question %" PRIu64, filler->reader->thread.order,
              question);
    if (question >= HOST_QUESTION_COUNT) return false;
    if (question == ASK_FOR_HOST_PID) tell_host_pid(filler);
    if (question == ASK_TO_SEAL_RECORDER) recorder_file_seal(filler->run->recorder_file);
    if (question == ASK_TO_FIND_PAGES) mode_event_find_pages(filler);
    // The definitions that were published before the question have been read by now.
    ring_answer(&filler->reader->ring);
    return true;
}

// Returns the reader that goes on with the slot, for the caller to start.
static ThreadReader *take_exec(BatchFiller *filler, const EventHeader *header,
                               const void *payload) {
    ThreadReader *old = filler->reader;
    ExecEvent event;
    memcpy(&event, payload, sizeof event);
    TracedSpace *space = space_new(filler->run, event.definitions_slot);
    if (!space) return NULL;
    ThreadReader *new =
        reader_new(filler->run, old->ring, space, g_atomic_rc_box_new0(TracedProcess));
    new->first_instructions = new->instructions_taken = header->instructions;
    new->syscalls_taken = event.syscalls;
    new->thread.follows_exec = old->space != NULL;
    debug_log(DEBUG_ENGINE, "thread %zu goes on in a new program", old->thread.order);
    kernel_event_take_exec(filler);
    old->process->ended_in_order = true;
    old->process->ended = true;
    SimThread *identity = &filler_batch(filler)->identity;
    identity->tid = (pid_t)event.old_tid;
    identity->ends_in_exec = true;
    copy_shared_text(identity->name, event.old_name, sizeof identity->name);
    filler_send_last(filler, header->instructions, event.syscalls);
    return new;
}

static bool act_on_event(BatchFiller *filler, const EventHeader *header, const uint64_t *payload) {
    ThreadReader *reader = filler->reader;
    switch (header->kind) {
    case EVENT_PAUSE:
        return true;
    case EVENT_PARTIAL:
        return reader->core && take_partial(filler, payload);
    case EVENT_SIGNAL_ENTER:
    case EVENT_SIGNAL_RETURN:
        return take_signal(filler, header, payload);
    case EVENT_HUGE_PAGES:
        if (!reader->core) return false;
        core_set_huge_ranges(reader->core, (const AddressRange *)payload,
                             payload_bytes(header) / sizeof(AddressRange));
        return true;
    case EVENT_SPAWN:
        return take_spawn(filler, payload);
    case EVENT_SKIP_BLOCKS:
        reader->skips_blocks = *payload;
        return true;
    case EVENT_TOOL_MESSAGE:
        return take_tool_message(filler, header, payload);
    case EVENT_QUESTION:
        return answer(filler, *payload);
    case EVENT_LOG:
        return recorder_log_print(payload, payload_bytes(header));
    case EVENT_KERNEL_CALL:
        return kernel_event_take_call(filler, payload);
    case EVENT_MEMORY_CHANGE:
        return kernel_event_take_change(filler, payload);
    case EVENT_MEMORY_SEEN:
        return kernel_event_take_seen(filler, *payload);
    case EVENT_SYNC:
        return thread_event_take_sync(filler, payload);
    case EVENT_SPIN:
        spin_count_take(filler, payload);
        thread_event_order_spin(filler, payload);
        return true;
    case EVENT_SLICE:
        return thread_event_take_slice(filler, payload);
    case EVENT_MODE:
        return mode_event_take(filler, header, payload);
    case EVENT_PENDING_CALLS:
        return mode_event_take_calls(filler, payload, payload_bytes(header));
    default:
        return false;
    }
}

const uint64_t *trace_event_take(BatchFiller *filler, const uint64_t *start, const uint64_t *end,
                                 ThreadReader **successor) {
    static const size_t least_payload_bytes[EVENT_KIND_COUNT] = {
        [EVENT_PARTIAL] = sizeof(PartialEvent),
        [EVENT_SIGNAL_ENTER] = 8,
        [EVENT_SIGNAL_RETURN] = 8,
        [EVENT_SPAWN] = sizeof(SpawnEvent),
        [EVENT_EXEC] = sizeof(ExecEvent),
        [EVENT_SKIP_BLOCKS] = 8,
        [EVENT_QUESTION] = 8,
        [EVENT_KERNEL_CALL] = sizeof(KernelCall),
        [EVENT_MEMORY_CHANGE] = sizeof(MemoryChange),
        [EVENT_MEMORY_SEEN] = 8,
        [EVENT_SYNC] = sizeof(SyncEvent),
        [EVENT_SPIN] = sizeof(SpinEvent),
        [EVENT_SLICE] = sizeof(SliceEvent),
        [EVENT_MODE] = sizeof(ModeEvent),
    };
    EventHeader header;
    memcpy(&header, start, sizeof header);
    if (header.tag != EVENT_TAG || header.kind >= EVENT_KIND_COUNT || header.words > end - start ||
        8 * (size_t)header.words < sizeof header + least_payload_bytes[header.kind])
        return NULL;
    debug_count("engine: events", 1);
    filler_batch(filler)->batch.next_address = header.next_address;
    const uint64_t *payload = start + sizeof header / 8;
    // Nothing but an exec can come before a program is loaded.
    bool makes_sense = header.kind == EVENT_EXEC
                           ? (*successor = take_exec(filler, &header, payload)) != NULL
                           : filler->reader->space && act_on_event(filler, &header, payload);
    if (!makes_sense) return NULL;
    return filler->is_held ? start : start + header.words;
}
