// The L1 stage of a thread: reads its ring, and feeds its records to its core.
#include "engine/l1_stage.h"

QueuedBatch *l1_batch(L1Visit *visit) {
    Reader *reader = visit->reader;
    if (reader->filling) return reader->filling;
    QueuedBatch *queued = reader->filling = batch_pool_take(visit->run->batches);
    const SlotControl *control = reader->ring.control;
    int64_t now_us = g_get_monotonic_time();
    if (!reader_writer_has_ended(reader)) reader->alive_us = now_us;
    queued->identity = (SimThread){.pid = control->pid,
                                   .tid = control->tid,
                                   .begun_us = reader->begun_us,
                                   .alive_us = reader->alive_us};
    copy_text(queued->identity.name, control->name, sizeof control->name);
    const SimObserver *observer = visit->run->options->observer;
    if (observer && observer->wants_records && observer->wants_records(reader->batches_made++))
        queued->records = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (observer && observer->objects) {
        queued->objects = g_new(SimObjectNews, 1);
        queued->objects->events = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    }
    return queued;
}

void l1_send(L1Visit *visit, Sequel sequel, uint64_t next_address) {
    QueuedBatch *queued = l1_batch(visit);
    queued->sequel = sequel;
    queued->batch.next_address = next_address;
    visit->reader->filling = NULL;
    visit->may_go_on = scheduler_queue_batch(visit->reader->scheduled, &queued->link);
}

void l1_send_last(L1Visit *visit, uint64_t instructions, uint64_t syscalls) {
    QueuedBatch *queued = l1_batch(visit);
    queued->identity.pid = visit->reader->ring.control->pid;
    queued->identity.syscalls = syscalls - visit->reader->first_syscalls;
    queued->instructions = instructions - visit->reader->first_instructions;
    l1_send(visit, THEN_END, queued->batch.next_address);
}

static const uint64_t *take_records(L1Visit *visit, const uint64_t *start, const uint64_t *end) {
    QueuedBatch *queued = l1_batch(visit);
    const uint64_t *stop =
        core_take_records(visit->reader->core, visit->ids, start, end, &queued->batch);
    if (queued->records) g_array_append_vals(queued->records, start, (guint)(stop - start));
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
static const uint64_t *take_span(L1Visit *visit, const RingSpan *span) {
    Core *core = visit->reader->core;
    const uint64_t *at = span->start;
    while (at && at < span->end && visit->may_go_on && !visit->successor && !visit->run->failed) {
        Batch *batch = &l1_batch(visit)->batch;
        const Block *next = l1_block(visit, *(const volatile uint64_t *)at);
        if (!next)
            at = l1_take_event(visit, at, span->end);
        else if (visit->reader->skips_blocks)
            at = skip_records(at, span->end);
        else if (batch_is_full(batch))
            l1_send(visit, THEN_NOTHING, next->address);
        else if (core)
            at = take_records(visit, at, span->end);
        else
            at = NULL;
    }
    if (at > span->end || (core && core_saw_damage(core))) return NULL;
    if (at == span->end && span->ends_chunk && !visit->successor)
        l1_batch(visit)->batch.next_address = span->next_address;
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
        !reader->space || (run->was_outlived && !process->ended) || run->options->heap)
        return;
    run_warn_incomplete(run, "a process was killed in the midst of its work by a signal that "
                             "misscope could not catch, such as SIGKILL; the last of that work is "
                             "not counted");
}

static void end_thread(L1Visit *visit) {
    Run *run = visit->run;
    Reader *reader = visit->reader;
    SlotControl *control = reader->ring.control;
    if (!ring_is_intact(&reader->ring)) run_fail_damaged(run, "its counts were overwritten");
    char native_exec[sizeof control->native_exec];
    copy_text(native_exec, control->native_exec, sizeof native_exec);
    bool ended = reader_writer_has_ended(reader);
    if (native_exec[0])
        run_warn_incomplete(run, "%s; it ran natively, and is not counted", native_exec);
    check_for_lost_trace(run, reader);
    SimThread *identity = &l1_batch(visit)->identity;
    identity->tid = control->tid;
    identity->ends_in_exec = control->execs_natively;
    copy_text(identity->name, control->name, sizeof identity->name);
    l1_send_last(visit, control->instructions, control->syscalls);
    reader->releases_slot = ended && !run->failed;
}

// Reads up to `head`, and returns whether it got there.
static bool read_up_to(L1Visit *visit, uint64_t head) {
    Reader *reader = visit->reader;
    if (reader->space) visit->ids = space_catch_up(reader->space);
    do {
        RingSpan span;
        const uint64_t *stop =
            ring_peek(&reader->ring, head, &span) ? take_span(visit, &span) : NULL;
        if (!stop) run_fail_damaged(visit->run, "a record makes no sense");
        if (visit->run->failed) return false;
        ring_advance(&reader->ring, &span, stop);
    } while (reader->ring.position != head && visit->may_go_on && !visit->successor);
    return reader->ring.position == head;
}

bool reader_run_l1_stage(Reader *reader) {
    Run *run = reader->run;
    SlotControl *control = reader->ring.control;
    L1Visit visit = {run, reader, .may_go_on = true};
    bool is_last = run->ending || reader_writer_has_ended(reader);
    uint64_t head = atomic_load(&control->head);
    if (is_last && reader->last_head == NO_HEAD) reader->last_head = head;
    if (is_last) head = reader->last_head;
    atomic_store(&control->being_read, 1);
    bool caught_up = !run->failed && read_up_to(&visit, head);
    atomic_store(&control->being_read, 0);
    if (visit.successor) {
        visit.successor->ring = reader->ring;
        reader_start(visit.successor);
        return false;
    }
    if (!run->failed && !(is_last && caught_up)) return true;
    end_thread(&visit);
    return false;
}
