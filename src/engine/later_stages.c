// The outer stage of a thread: finishes its batches, shows them to the observer, and adds it to the
// result when it ends.
#include "engine/run.h"

#include <string.h>

static void add_to_result(Run *run, const Reader *reader) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->result_lock);
    SimResult *result = run->result;
    const SimThread *thread = &reader->thread;
    sim_counts_add(&result->counts, &thread->counts);
    result->syscalls += thread->syscalls;
    result->thread_count += !reader->follows_exec;
    result->process_count += !reader->follows_exec && thread->pid == thread->tid;
    if (run->options->keep_threads) g_array_append_val(result->threads, *thread);
}

static void take_identity(SimThread *thread, const SimThread *identity) {
    thread->pid = identity->pid;
    thread->tid = identity->tid;
    thread->syscalls = identity->syscalls;
    thread->ends_in_exec = identity->ends_in_exec;
    memcpy(thread->name, identity->name, sizeof thread->name);
}

void reader_run_outer_stage(Reader *reader, QueuedBatch *queued, CoreScratch *scratch,
                            bool is_kept) {
    Run *run = reader->run;
    queued->counts = (SimCounts){0};
    queued->batch_result = (BatchResult){0};
    queued->owns_batch = is_kept;
    if (!reader->core || run->failed) return;
    BatchResult *batch_result = &queued->batch_result;
    *batch_result = core_finish_batch(reader->core, scratch, &queued->batch, &queued->counts);
    run->instructions_simulated += queued->counts.of[SIM_INSTRUCTIONS];
    if (queued->objects) core_data_outcomes(scratch, &queued->batch, queued->objects->outcomes);
    if (!is_kept) return;
    batch_result->events =
        g_memdup2(batch_result->events, batch_result->event_count * sizeof *batch_result->events);
    if (run->core_settings.needs & NEED_TIMING)
        batch_result->work =
            g_memdup2(batch_result->work, batch_result->block_count * sizeof *batch_result->work);
}

static void show_batch(Run *run, Reader *reader, const QueuedBatch *queued) {
    const SimObserver *observer = run->options->observer;
    const BatchResult batch_result = queued->batch_result;
    if (!observer || !batch_result.block_count) return;
    observer->batch_result(reader->observer_state, &batch_result);
    if (observer->accesses)
        observer->accesses(reader->observer_state, &batch_result, &queued->batch,
                           queued->records ? (const uint64_t *)queued->records->data : NULL);
}

static void deliver(Run *run, Reader *reader, const QueuedBatch *queued) {
    const SimObserver *observer = run->options->observer;
    SimThread *thread = &reader->thread;
    bool ends = queued->sequel == THEN_END;
    // No program yet, or a child that was announced but never ran.
    if (!reader->space || (!reader->begun && ends && !queued->identity.pid)) return;
    if (!reader->begun || ends) take_identity(thread, &queued->identity);
    thread->follows_exec = reader->follows_exec;
    thread->begun_us = queued->identity.begun_us;
    thread->alive_us = queued->identity.alive_us;
    if (!reader->begun && observer)
        reader->observer_state = observer->thread_begin(observer->self, thread);
    reader->begun = true;

    sim_counts_add(&thread->counts, &queued->counts);
    show_batch(run, reader, queued);
    if (!reader->core) thread->counts.of[SIM_INSTRUCTIONS] = queued->instructions;
    if (queued->objects && observer && !run->failed)
        observer->objects(reader->observer_state, &queued->batch, queued->objects);

    if (queued->sequel == THEN_MARK && observer && observer->mark) {
        SimMark mark = queued->mark;
        mark.counts = &thread->counts;
        observer->mark(reader->observer_state, &mark);
    }
    if (queued->sequel == THEN_MARK) g_free(queued->mark.news);
    if (queued->sequel == THEN_SPAWN) {
        Reader *child = queued->child;
        if (observer)
            child->thread.inheritance =
                observer->spawn(reader->observer_state, child->process == reader->process);
        reader_start(child);
    }
    if (!ends) return;
    if (observer) observer->thread_end(reader->observer_state);
    add_to_result(run, reader);
}

void reader_run_observer_stage(Reader *reader, QueuedBatch *queued) {
    Run *run = reader->run;
    deliver(run, reader, queued);
    g_clear_pointer(&queued->records, g_array_unref);
    if (queued->objects) g_array_unref(queued->objects->events);
    g_clear_pointer(&queued->objects, g_free);
    if (!queued->owns_batch) return;
    g_free((void *)queued->batch_result.events);
    if (run->core_settings.needs & NEED_TIMING) g_free((void *)queued->batch_result.work);
}
