// The front half of a thread: reads its ring, and feeds its records to its core.
#include "engine/reader_front.h"

Reader *reader_new(Run *run, RingReader ring, Space *space, Process *process) {
    Reader *reader = g_new0(Reader, 1);
    reader->link.data = reader;
    reader->ring = ring;
    reader->space = space;
    reader->process = process;
    process->reader_count++;
    reader->last_head = NO_HEAD;
    reader->begun_us = g_get_monotonic_time();
    if (space && run->settings.record_blocks) reader->core = core_new(&run->core_settings);
    return reader;
}

Reader *reader_new_first(Run *run) {
    RingReader ring;
    if (!ring_open(&ring, run->arena, 0)) return NULL;
    return reader_new(run, ring, NULL, g_atomic_rc_box_new0(Process));
}

void reader_free(Reader *reader) {
    core_free(reader->core);
    space_unref(reader->space);
    g_atomic_rc_box_release(reader->process);
    g_free(reader);
}

static bool writer_has_ended(const Reader *reader) {
    return reader->process->ended || atomic_load(&reader->ring.control->closed);
}

bool reader_is_urgent(const Reader *reader) {
    return atomic_load(&reader->ring.control->urgent) > reader->ring.position ||
           (reader->space && space_has_backlog(reader->space));
}

bool reader_is_ready(const Run *run, const Reader *reader) {
    SlotControl *control = reader->ring.control;
    uint64_t position = reader->ring.position;
    return run->ending || run->failed || writer_has_ended(reader) ||
           atomic_load(&control->head) / CHUNK_BYTES != position / CHUNK_BYTES ||
           reader_is_urgent(reader);
}

Parcel *front_parcel(Front *front) {
    Reader *reader = front->reader;
    if (reader->filling) return reader->filling;
    Parcel *parcel = reader->filling = workers_new_parcel(front->run);
    const SlotControl *control = reader->ring.control;
    int64_t now_us = g_get_monotonic_time();
    if (!writer_has_ended(reader)) reader->alive_us = now_us;
    parcel->identity = (SimThread){.pid = control->pid,
                                   .tid = control->tid,
                                   .begun_us = reader->begun_us,
                                   .alive_us = reader->alive_us};
    copy_text(parcel->identity.name, control->name, sizeof control->name);
    const SimObserver *observer = front->run->options->observer;
    if (observer && observer->wants_records && observer->wants_records(reader->parcels_made++))
        parcel->records = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (observer && observer->objects) {
        parcel->objects = g_new(SimObjectNews, 1);
        parcel->objects->events = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    }
    return parcel;
}

void front_send(Front *front, Sequel sequel, uint64_t next_address) {
    Parcel *parcel = front_parcel(front);
    parcel->sequel = sequel;
    parcel->batch.next_address = next_address;
    front->may_go_on = workers_send_parcel(front->run, front->reader);
}

void front_send_last(Front *front, uint64_t instructions, uint64_t syscalls) {
    Parcel *parcel = front_parcel(front);
    parcel->identity.pid = front->reader->ring.control->pid;
    parcel->identity.syscalls = syscalls - front->reader->first_syscalls;
    parcel->instructions = instructions - front->reader->first_instructions;
    front_send(front, THEN_END, parcel->batch.next_address);
}

static const uint64_t *take_records(Front *front, const uint64_t *start, const uint64_t *end) {
    Parcel *parcel = front_parcel(front);
    const uint64_t *stop =
        core_take_records(front->reader->core, front->ids, start, end, &parcel->batch);
    if (parcel->records) g_array_append_vals(parcel->records, start, (guint)(stop - start));
    return stop;
}

// Stops at an event, whose tag no block's header has.
static const uint64_t *skip_records(const uint64_t *at, const uint64_t *end) {
    do {
        uint64_t header = *(const volatile uint64_t *)at;
        if (header >> 32) break;
        at += MAX(record_words(header), 1);
    } while (at < end);
    return at;
}

// Takes records and events from one span. Returns where it stopped, or NULL at damage.
static const uint64_t *take_span(Front *front, const RingSpan *span) {
    Core *core = front->reader->core;
    const uint64_t *at = span->start;
    while (at && at < span->end && front->may_go_on && !front->successor && !front->run->failed) {
        Batch *batch = &front_parcel(front)->batch;
        const Block *next = front_block(front, *(const volatile uint64_t *)at);
        if (!next)
            at = front_take_event(front, at, span->end);
        else if (front->reader->skips_blocks)
            at = skip_records(at, span->end);
        else if (batch_is_full(batch))
            front_send(front, THEN_NOTHING, next->address);
        else if (core)
            at = take_records(front, at, span->end);
        else
            at = NULL;
    }
    if (at > span->end || (core && core_saw_damage(core))) return NULL;
    if (at == span->end && span->ends_chunk && !front->successor)
        front_parcel(front)->batch.next_address = span->next_address;
    return at;
}

// A thread publishes its trace at each system call, so one that is killed there loses nothing.
// Whether any other has lost something is known only when the last thread of its process ends.
static void check_for_lost_trace(Run *run, const Reader *reader) {
    const SlotControl *control = reader->ring.control;
    Process *process = reader->process;
    if (control->ends_process || control->execs_natively) process->ended_in_order = true;
    if (control->pid && !control->closed && !control->in_syscall) process->was_running = true;
    if (--process->reader_count || !process->was_running || process->ended_in_order ||
        !reader->space || (run->was_outlived && !process->ended) ||
        run->settings.heap.mode != HEAP_UNCHECKED)
        return;
    run_warn_incomplete(run, "a process was killed in the midst of its work by a signal that "
                             "misscope could not catch, such as SIGKILL; the last of that work is "
                             "not counted");
}

static void end_thread(Front *front) {
    Run *run = front->run;
    Reader *reader = front->reader;
    SlotControl *control = reader->ring.control;
    if (!ring_is_intact(&reader->ring)) run_fail_damaged(run, "its counts were overwritten");
    char native_exec[sizeof control->native_exec];
    copy_text(native_exec, control->native_exec, sizeof native_exec);
    bool ended = writer_has_ended(reader);
    if (native_exec[0])
        run_warn_incomplete(run, "%s; it ran natively, and is not counted", native_exec);
    check_for_lost_trace(run, reader);
    SimThread *identity = &front_parcel(front)->identity;
    identity->tid = control->tid;
    identity->ends_in_exec = control->execs_natively;
    copy_text(identity->name, control->name, sizeof identity->name);
    front_send_last(front, control->instructions, control->syscalls);
    front->releases_slot = ended && !run->failed;
}

// Reads up to `head`, and returns whether it got there.
static bool read_up_to(Front *front, uint64_t head) {
    Reader *reader = front->reader;
    if (reader->space) front->ids = space_catch_up(reader->space);
    do {
        RingSpan span;
        const uint64_t *stop =
            ring_peek(&reader->ring, head, &span) ? take_span(front, &span) : NULL;
        if (!stop) run_fail_damaged(front->run, "a record makes no sense");
        if (front->run->failed) return false;
        ring_advance(&reader->ring, &span, stop);
    } while (reader->ring.position != head && front->may_go_on && !front->successor);
    return reader->ring.position == head;
}

FrontOutcome reader_run_front(Run *run, Reader *reader) {
    SlotControl *control = reader->ring.control;
    Front front = {run, reader, .may_go_on = true};
    bool is_last = run->ending || writer_has_ended(reader);
    uint64_t head = atomic_load(&control->head);
    if (is_last && reader->last_head == NO_HEAD) reader->last_head = head;
    if (is_last) head = reader->last_head;
    atomic_store(&control->being_read, 1);
    bool caught_up = !run->failed && read_up_to(&front, head);
    atomic_store(&control->being_read, 0);
    if (front.successor) {
        front.successor->ring = reader->ring;
        workers_add_reader(run, front.successor);
        return FRONT_ENDED;
    }
    if (!run->failed && !(is_last && caught_up)) return FRONT_GOES_ON;
    end_thread(&front);
    return front.releases_slot ? FRONT_ENDED_AND_SLOT_FREE : FRONT_ENDED;
}
