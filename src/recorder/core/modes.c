#include "recorder/core/modes.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/strata.h"
#include "recorder/core/work_limit.h"
#include "recorder/linux/kernel_report.h"
#include "recorder/linux/sync_report.h"

#include <string.h>

// Whether the program may have touched pages that the host's page table lacks.
static _Atomic bool has_unseen_pages;

static uint64_t own_work(const Thread *thread) {
    return thread_counted(thread) + thread_traced(thread);
}

// A round of waiting that is taken back may leave less than there was.
static uint64_t work_since_checkpoint(const Thread *thread) {
    return max_u64(own_work(thread), thread->modes.work_at_check) - thread->modes.work_at_check;
}

// Every core needs its own warm-up. So threads that run side by side make progress together, at
// the pace of one: each moves it on from where it last saw it. But a great many threads would then
// make too few units, so it also grows by a part of every instruction.
void modes_add_progress(Thread *thread) {
    enum { MOST_THREADS_ABREAST = 8 };
    if (!recorder.settings.switches_modes) return;
    ModeState *state = &thread->modes;
    const uint64_t work = state->mode.in_window ? work_since_checkpoint(thread) : 0;
    uint64_t before = recorder.arena->progress, after;
    do after = max_u64(before + work / MOST_THREADS_ABREAST, state->progress + work);
    while (!atomic_compare_exchange_weak(&recorder.arena->progress, &before, after));
    state->progress = after;
    state->work_at_check = own_work(thread);
}

// A thread whose trace nobody reads may as well run fast.
static ThreadMode wanted_mode(Thread *thread) {
    const RecorderSettings *settings = &recorder.settings;
    if (thread->ring.slot == NO_SLOT || !recorder_attached()) return (ThreadMode){0};
    const WindowState window = recorder.arena->window_state;
    if (window != WINDOW_OPEN)
        return (ThreadMode){.traces = settings->record_blocks && window == WINDOW_WARMING};
    if (!settings->sample.unit)
        return (ThreadMode){.traces = settings->record_blocks, .in_window = true, .weight = 1};
    return strata_mode_at(&settings->sample, &thread->modes.stratum, recorder.arena->progress);
}

static bool is_present_mode(const Thread *thread, ThreadMode mode) {
    return memcmp(&mode, &thread->modes.mode, sizeof mode) == 0;
}

// Sets the counts for that kind of code, so that the next checkpoint is a whole period away.
static void restart_cursor(Thread *thread, bool traces) {
    const uint64_t counted = thread_counted(thread), old_counter = work_limit_counter(thread);
    thread->spin.passage_count = 0; // the rounds so far can no longer be taken back
    thread->traces = traces;
    const uint64_t start = ARCH_CHECKPOINT_COUNT - checkpoint_period(&recorder.settings.sample);
    thread->work_base = thread_traced(thread) - start;
    thread->context.work = start;
    thread->context.cursor = traces ? 0 : start;
    thread->count_base = counted - thread->context.cursor;
    work_limit_charge(thread, old_counter - work_limit_counter(thread));
    if (!traces) has_unseen_pages = true;
}

// The event is published at once, since the host may be waiting for this thread's part of a window.
static void enter_mode(Thread *thread, ThreadMode mode) {
    restart_cursor(thread, mode.traces);
    thread->modes.mode = mode;
    const ModeEvent event = {mode, thread->ring.control->syscalls};
    thread_send_event(thread, EVENT_MODE, &event, sizeof event);
    ring_publish_now(&thread->ring);
    thread->ring.control->only_counts = !mode.traces;
}

// Without this, each page that was first used in the gap would seem to fault now.
static void have_pages_found(Thread *thread) {
    if (!recorder.settings.reports_kernel || !atomic_exchange(&has_unseen_pages, false)) return;
    kernel_report_changes_seen(thread);
    thread_ask_host(thread, ASK_TO_FIND_PAGES);
}

void modes_end_process(Thread *thread) {
    modes_add_progress(thread);
    if (thread->modes.mode.in_window) have_pages_found(thread);
}

void modes_begin_program(Thread *thread) {
    if (!recorder.settings.switches_modes) return;
    thread->modes.progress = recorder.arena->progress;
    thread->modes.work_at_check = own_work(thread);
    enter_mode(thread, wanted_mode(thread));
}

// The run's progress would depend on how far its parent has got meanwhile.
void modes_begin_child(Thread *child) {
    if (!recorder.settings.switches_modes) return;
    child->modes.work_at_check = own_work(child);
    enter_mode(child, child->modes.mode);
}

// The fault leaves the count a little short of the checkpoint, as its block is taken back.
static bool is_near_checkpoint(const Thread *thread) {
    const uint64_t half_period = checkpoint_period(&recorder.settings.sample) / 2;
    return work_limit_counter(thread) >= ARCH_CHECKPOINT_COUNT - half_period;
}

bool modes_follow(Thread *thread) {
    if (!recorder.settings.switches_modes) return false;
    const bool traced = thread->traces;
    if (is_near_checkpoint(thread)) {
        modes_add_progress(thread);
        restart_cursor(thread, traced);
    }
    const ThreadMode mode = wanted_mode(thread);
    if (is_present_mode(thread, mode)) return false;
    modes_add_progress(thread);
    const bool ends_gap = mode.traces && !traced;
    if (ends_gap) {
        have_pages_found(thread);
        TOOLS_CALL(resumes_tracing, thread);
    }
    enter_mode(thread, mode);
    if (ends_gap) sync_report_gap(thread);
    return mode.traces != traced;
}

bool modes_is_checkpoint_fault(const Thread *thread, GuestAddress address) {
    return recorder.settings.switches_modes &&
           address - ((GuestAddress)thread + THREAD_CHECKPOINT_OFFSET) < ARENA_PAGE_BYTES;
}

// Where a chunk ends depends on the other threads, so code that has checkpoints does not stop
// there.
bool modes_change_is_due(Thread *thread) {
    if (!recorder.settings.switches_modes || thread_counts_traced_work()) return false;
    return !is_present_mode(thread, wanted_mode(thread));
}
