#include "engine/l1_stage.h"

#include "base/debug.h"
#include "engine/spin_count.h"
#include "engine/trace_events.h"

static const uint64_t *take_records(BatchFiller *filler, const uint64_t *start,
                                    const uint64_t *end) {
    QueuedBatch *queued = filler_batch(filler);
    if (filler->reader->uncharged_spin) spin_count_charge_next_block(filler);
    filler->reader->last_spin.number = 0;
    // A record has at least one word.
    const uint32_t most_blocks = filler->reader->member.most_blocks;
    if (most_blocks && end - start > most_blocks) end = start + most_blocks;
    const uint64_t *stop =
        core_take_records(filler->reader->core, filler->ids, start, end, &queued->batch);
    if (queued->cargo.records)
        g_array_append_vals(queued->cargo.records, start, (guint)(stop - start));
    return stop;
}

// Stops at an event, which unlike a block's record has bits set in the upper half of its first
// word.
static const uint64_t *skip_records(const uint64_t *at, const uint64_t *end) {
    do {
        uint64_t header = *(const volatile uint64_t *)at;
        if (header >> 32) break;
        at += MAX(record_words(header), 1);
    } while (at < end);
    return at;
}

static bool batch_must_end(const ThreadReader *reader, const Batch *batch) {
    const uint32_t most_blocks = reader->member.most_blocks;
    return batch_is_full(batch) || (most_blocks && batch->block_count >= most_blocks);
}

// Takes records and events from one span. Returns where it stopped, or NULL at damage.
static const uint64_t *take_span(BatchFiller *filler, const RingSpan *span,
                                 ThreadReader **successor) {
    Core *core = filler->reader->core;
    const uint64_t *at = span->start;
    while (at && at < span->end && filler->may_go_on && !*successor && !filler->run->failed) {
        Batch *batch = &filler_batch(filler)->batch;
        const Block *next = filler_block(filler, *(const volatile uint64_t *)at);
        if (!next)
            at = trace_event_take(filler, at, span->end, successor);
        else if (filler->reader->skips_blocks)
            at = skip_records(at, span->end);
        else if (batch_must_end(filler->reader, batch))
            filler_send(filler, THEN_NOTHING, next->address);
        else if (core)
            at = take_records(filler, at, span->end);
        else
            at = NULL;
    }
    if (at > span->end || (core && core_saw_damage(core))) return NULL;
    if (at == span->end && span->ends_chunk && !*successor)
        filler_batch(filler)->batch.next_address = span->next_address;
    return at;
}

// A thread publishes its trace at each system call, so one that is killed there loses nothing.
// Whether any other has lost something is known only when the last thread of its process ends.
static void check_for_lost_trace(SimRun *run, const ThreadReader *reader) {
    const SlotControl *control = reader->ring.control;
    TracedProcess *process = reader->process;
    if (control->ends_process || control->execs_natively) process->ended_in_order = true;
    if (control->pid && !control->closed && !control->in_syscall) process->was_running = true;
    if (--process->reader_count) return;
    bool was_killed_at_work = process->was_running && !process->ended_in_order;
    bool is_still_running = run->was_outlived && !process->ended; // which has its own warning
    bool had_counts = reader->space && run->options->model;
    if (!was_killed_at_work || is_still_running || !had_counts) return;
    run_warn_incomplete(run, "a process was killed in the midst of its work by a signal that "
                             "misscope could not catch, such as SIGKILL; the last of that work is "
                             "not counted");
}

static void end_thread(BatchFiller *filler) {
    SimRun *run = filler->run;
    ThreadReader *reader = filler->reader;
    SlotControl *control = reader->ring.control;
    if (!ring_is_intact(&reader->ring)) run_fail_damaged(run, "its counts were overwritten");
    char native_exec[sizeof control->native_exec];
    copy_shared_text(native_exec, control->native_exec, sizeof native_exec);
    bool ended = reader_writer_has_ended(reader);
    if (native_exec[0])
        run_warn_incomplete(run, "%s; it ran natively, and is not counted", native_exec);
    check_for_lost_trace(run, reader);
    debug_log(DEBUG_ENGINE, "thread %zu (tid %d) %s", reader->thread.order, control->tid,
              !ended            ? "is left running"
              : control->closed ? "has closed its slot"
                                : "has ended with its process");
    SimThread *identity = &filler_batch(filler)->identity;
    identity->tid = control->tid;
    identity->ends_in_exec = control->execs_natively;
    copy_shared_text(identity->name, control->name, sizeof identity->name);
    filler_send_last(filler, control->instructions, control->syscalls);
    reader->releases_slot = ended && !run->failed;
}

// Reads up to `head`, and returns whether it got there.
static bool read_up_to(BatchFiller *filler, uint64_t head, ThreadReader **successor) {
    ThreadReader *reader = filler->reader;
    if (reader->space) filler->ids = space_catch_up(reader->space);
    do {
        RingSpan span;
        const uint64_t *stop =
            ring_peek(&reader->ring, head, &span) ? take_span(filler, &span, successor) : NULL;
        if (!stop) run_fail_damaged(filler->run, "a record makes no sense");
        if (filler->run->failed) return false;
        debug_count("engine: bytes of records and events", 8 * (uint64_t)(stop - span.start));
        ring_advance(&reader->ring, &span, stop);
    } while (reader->ring.position != head && filler->may_go_on && !*successor);
    return reader->ring.position == head;
}

// Other threads' batches may be waiting for all that this one has run so far.
static void pause_in_group(BatchFiller *filler, bool has_caught_up) {
    ThreadReader *reader = filler->reader;
    if (has_caught_up && reader->filling && thread_group_awaits(&reader->member))
        filler_send(filler, THEN_NOTHING, reader->filling->batch.next_address);
    thread_group_pause(&reader->member, reader->ring.position, reader->filling);
}

bool l1_stage_finds_idle(const ThreadReader *reader) {
    // To fault a long ring in again takes a few milliseconds, which is little beside this.
    enum { IDLE_US = 100000 };
    const SlotControl *control = reader->ring.control;
    return reader->last_busy_us && (control->in_syscall || control->is_waiting) &&
           g_get_monotonic_time() - reader->last_busy_us > IDLE_US;
}

bool l1_stage_must_flush(const ThreadReader *reader) {
    return reader->flush_number != reader->run->running_totals.flush_number &&
           (reader->filling || atomic_load(&reader->ring.control->head) != reader->ring.position);
}

// The stage has read all that the thread had written when the flush with this number was asked for.
// Where a batch ends within a slice must not depend on the clock.
static void flush(BatchFiller *filler, uint64_t number) {
    ThreadReader *reader = filler->reader;
    if (reader->flush_number == number || !filler->may_go_on) return;
    reader->flush_number = number;
    if (reader->filling && !reader->member.slice)
        filler_send(filler, THEN_NOTHING, reader->filling->batch.next_address);
}

// The stage has read all that the thread has written.
static void give_back_memory(BatchFiller *filler) {
    // An observer that samples batches would see others if the clock decided where they end. That
    // is worth avoiding while their memory is little.
    enum { FEW_THREADS = 16 };
    ThreadReader *reader = filler->reader;
    if (reader->filling && reader->process->reader_count > FEW_THREADS && !reader->member.slice)
        filler_send(filler, THEN_NOTHING, reader->filling->batch.next_address);
    if (reader->core) core_rest(reader->core);
    ring_give_back_memory(&reader->ring);
    reader->last_busy_us = 0;
    debug_count("engine: rings given back by idle threads", 1);
}

bool l1_stage_run(ThreadReader *reader) {
    SimRun *run = reader->run;
    SlotControl *control = reader->ring.control;
    BatchFiller filler = {run, reader, .may_go_on = true};
    ThreadReader *successor = NULL; // takes over the slot after an exec
    // Once the end is known, the head is fixed: a process that outlives the run could move it for
    // ever.
    bool is_last = run->ending || reader_writer_has_ended(reader);
    const uint64_t flush_number = run->running_totals.flush_number;
    uint64_t head = atomic_load(&control->head);
    if (is_last && reader->last_head == NO_HEAD) reader->last_head = head;
    if (is_last) head = reader->last_head;
    const bool is_idle = l1_stage_finds_idle(reader);
    atomic_store(&control->being_read, 1);
    bool caught_up = !run->failed && read_up_to(&filler, head, &successor);
    atomic_store(&control->being_read, 0);
    bool goes_on = !successor && !run->failed && !(is_last && caught_up);
    if (reader->core) core_pause(reader->core);
    if (goes_on) {
        reader->last_busy_us = g_get_monotonic_time();
        if (caught_up) flush(&filler, flush_number);
        if (is_idle && caught_up) give_back_memory(&filler);
        if (reader->member.group) pause_in_group(&filler, caught_up);
        memory_order_pause(&reader->order, reader->ring.position);
        return true;
    }
    memory_order_leave(&reader->order);
    if (successor) {
        successor->ring = reader->ring;
        reader_start(successor);
        return false;
    }
    end_thread(&filler);
    return false;
}
