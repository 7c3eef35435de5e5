#include "engine/later_stages.h"

#include "base/debug.h"

#include <string.h>

// Without the cycle estimate, the work is a shared array of zeros.
static bool has_work(const SimRun *run) {
    return run->core_settings.needs & NEED_TIMING;
}

void outer_stage_run(ThreadReader *reader, QueuedBatch *queued, CoreScratch *scratch,
                     bool runs_ahead) {
    SimRun *run = reader->run;
    BatchResult *result = &queued->batch_result;
    queued->counts = (SimCounts){0};
    *result = (BatchResult){0};
    queued->owns_result = runs_ahead;
    if (!reader->core || run->failed) return;
    *result = core_finish_batch(reader->core, scratch, &queued->batch, &queued->counts);
    run->instructions_simulated += queued->counts.of[SIM_INSTRUCTIONS];
    if (run->observers.needs.outcomes) {
        queued->cargo.outcomes = g_malloc(BATCH_MAX_MISSES);
        core_data_outcomes(scratch, &queued->batch, queued->cargo.outcomes);
    }
    if (!runs_ahead) return;
    result->events = g_memdup2(result->events, result->event_count * sizeof *result->events);
    if (has_work(run))
        result->work = g_memdup2(result->work, result->block_count * sizeof *result->work);
}

static void take_identity(SimThread *thread, const SimThread *identity) {
    thread->pid = identity->pid;
    thread->tid = identity->tid;
    thread->ends_in_exec = identity->ends_in_exec;
    memcpy(thread->name, identity->name, sizeof thread->name);
}

static void show_thread_event(ThreadReader *reader, const QueuedBatch *queued) {
    ThreadEvent event = queued->event;
    if (queued->pending_calls) {
        event.calls = &g_array_index(queued->pending_calls, SimCall, 0);
        event.call_count = queued->pending_calls->len;
    }
    observer_list_thread_event(&reader->run->observers, &reader->observer_states, &event);
}

static void act_on_sequel(ThreadReader *reader, const QueuedBatch *queued) {
    const ObserverList *observers = &reader->run->observers;
    switch (queued->sequel) {
    case THEN_NOTHING:
        break;
    case THEN_THREAD_EVENT:
        show_thread_event(reader, queued);
        break;
    case THEN_SPAWN:
        observer_list_spawn(observers, &reader->observer_states, &queued->child->observer_states,
                            queued->child->process == reader->process);
        queued->child->awaits_parent = false;
        break;
    case THEN_END:
        observer_list_thread_end(observers, &reader->observer_states);
        run_add_thread(reader->run, &reader->thread);
        debug_count("engine: threads", 1);
        break;
    }
}

static void add_counts(ThreadReader *reader, const QueuedBatch *queued) {
    SimThread *thread = &reader->thread;
    const ThreadMode mode = queued->cargo.mode;
    SimCounts counts = queued->counts;
    if (reader->run->settings.switches_modes)
        run_add_coverage(reader->run, mode, &counts, queued->counted_instructions,
                         &reader->warming);
    thread->is_outside_window = !mode.in_window;
    if (!mode.in_window) return;
    thread->syscalls += queued->syscalls;
    thread->instructions_in_window += counts.of[SIM_INSTRUCTIONS] + queued->counted_instructions;
    counts.of[SIM_INSTRUCTIONS] += queued->counted_instructions;
    counts.of[SIM_SPIN_INSTRUCTIONS] += queued->uncharged_spin;
    for (int event = 0; event < SIM_PRIMARY_COUNT; event++)
        thread->counts.of[event] += mode.weight * counts.of[event];
}

static void show_to_observers(ThreadReader *reader, const QueuedBatch *queued) {
    SimRun *run = reader->run;
    SimThread *thread = &reader->thread;
    if (!reader->has_begun || queued->sequel == THEN_END) take_identity(thread, &queued->identity);
    thread->begun_us = queued->identity.begun_us;
    if (!reader->has_begun) {
        observer_list_thread_begin(&run->observers, &reader->observer_states, thread);
        running_totals_add_thread(&run->running_totals, thread);
    }
    reader->has_begun = true;

    const SimCounts before = thread->counts;
    add_counts(reader, queued);
    if (reader->core) running_totals_add(&run->running_totals, &before, &thread->counts);
    // Once the run has failed, the outer stage leaves its batches unfinished.
    if (!run->failed)
        observer_list_batch(&run->observers, &reader->observer_states, &queued->batch_result,
                            &queued->batch, &queued->cargo);
    act_on_sequel(reader, queued);
}

void observer_stage_run(ThreadReader *reader, QueuedBatch *queued) {
    // A child is announced before it is started, which may fail.
    bool never_ran = !reader->has_begun && queued->sequel == THEN_END && !queued->identity.pid;
    if (reader->space && !never_ran) show_to_observers(reader, queued);
    observer_cargo_clear(&queued->cargo);
    g_clear_pointer(&queued->pending_calls, g_array_unref);
    if (!queued->owns_result) return;
    g_free((void *)queued->batch_result.events);
    if (has_work(reader->run)) g_free((void *)queued->batch_result.work);
}
