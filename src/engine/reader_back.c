// The back half of a thread: finishes its batches, shows them to the observer, and adds it to the
// result when it ends.
#include "engine/run.h"

#include <string.h>

static void add_to_result(Run *run, const Reader *reader) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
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

void reader_run_back(Run *run, Reader *reader, Scratch *scratch, Parcel *parcel, bool is_kept) {
    parcel->counts = (SimCounts){0};
    parcel->batch_result = (BatchResult){0};
    parcel->owns_batch = is_kept;
    if (!reader->core || run->failed) return;
    BatchResult *batch_result = &parcel->batch_result;
    *batch_result = core_finish_batch(reader->core, scratch, &parcel->batch, &parcel->counts);
    run->instructions_simulated += parcel->counts.of[SIM_INSTRUCTIONS];
    if (parcel->objects) core_data_outcomes(scratch, &parcel->batch, parcel->objects->outcomes);
    if (!is_kept) return;
    batch_result->charges = g_memdup2(batch_result->charges,
                                      batch_result->charge_count * sizeof *batch_result->charges);
    if (run->core_settings.needs & NEED_TIMING)
        batch_result->work =
            g_memdup2(batch_result->work, batch_result->block_count * sizeof *batch_result->work);
}

static void show_batch(Run *run, Reader *reader, const Parcel *parcel) {
    const SimObserver *observer = run->options->observer;
    const BatchResult batch_result = parcel->batch_result;
    if (!observer || !batch_result.block_count) return;
    observer->batch_result(reader->observer_state, &batch_result);
    if (observer->accesses)
        observer->accesses(reader->observer_state, &batch_result, &parcel->batch,
                           parcel->records ? (const uint64_t *)parcel->records->data : NULL);
}

static void deliver(Run *run, Reader *reader, const Parcel *parcel) {
    const SimObserver *observer = run->options->observer;
    SimThread *thread = &reader->thread;
    bool ends = parcel->sequel == THEN_END;
    // No program yet, or a child that was announced but never ran.
    if (!reader->space || (!reader->begun && ends && !parcel->identity.pid)) return;
    if (!reader->begun || ends) take_identity(thread, &parcel->identity);
    thread->follows_exec = reader->follows_exec;
    thread->begun_us = parcel->identity.begun_us;
    thread->alive_us = parcel->identity.alive_us;
    if (!reader->begun && observer)
        reader->observer_state = observer->thread_begin(observer->self, thread);
    reader->begun = true;

    sim_counts_add(&thread->counts, &parcel->counts);
    show_batch(run, reader, parcel);
    if (!reader->core) thread->counts.of[SIM_INSTRUCTIONS] = parcel->instructions;
    if (parcel->objects && observer && !run->failed)
        observer->objects(reader->observer_state, &parcel->batch, parcel->objects);

    if (parcel->sequel == THEN_MARK && observer && observer->mark) {
        SimMark mark = parcel->mark;
        mark.counts = &thread->counts;
        observer->mark(reader->observer_state, &mark);
    }
    if (parcel->sequel == THEN_MARK) g_free(parcel->mark.news);
    if (parcel->sequel == THEN_SPAWN) {
        Reader *child = parcel->child;
        if (observer)
            child->thread.inheritance =
                observer->spawn(reader->observer_state, child->process == reader->process);
        workers_add_reader(run, child);
    }
    if (!ends) return;
    if (observer) observer->thread_end(reader->observer_state);
    add_to_result(run, reader);
}

void reader_deliver(Run *run, Reader *reader, Parcel *parcel) {
    deliver(run, reader, parcel);
    g_clear_pointer(&parcel->records, g_array_unref);
    if (parcel->objects) g_array_unref(parcel->objects->events);
    g_clear_pointer(&parcel->objects, g_free);
    if (!parcel->owns_batch) return;
    g_free((void *)parcel->batch_result.charges);
    if (run->core_settings.needs & NEED_TIMING) g_free((void *)parcel->batch_result.work);
}
