#include "engine/running_totals.h"

void running_totals_add_thread(RunningTotals *totals, const SimThread *thread) {
    if (!totals->observer || thread->follows_exec) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&totals->lock);
    totals->so_far.thread_count++;
    totals->so_far.process_count += thread->pid == thread->tid;
}

void running_totals_add(RunningTotals *totals, const SimCounts *before, const SimCounts *after) {
    if (!totals->observer) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&totals->lock);
    for (int event = 0; event < SIM_PRIMARY_COUNT; event++)
        totals->so_far.counts.of[event] += after->of[event] - before->of[event];
}

int64_t running_totals_due_us(const RunningTotals *totals) {
    if (!totals->observer) return INT64_MAX;
    const int64_t period_us = totals->observer->tick_ms * G_TIME_SPAN_MILLISECOND;
    return (totals->last_tick_us / period_us + 1) * period_us;
}

void running_totals_tick(RunningTotals *totals, int64_t now_us, bool is_before_window,
                         const uint64_t *counted) {
    if (now_us < running_totals_due_us(totals)) return;
    totals->last_tick_us = now_us;
    g_mutex_lock(&totals->lock);
    // A thread that is just ending is missing from `counted` for a moment.
    uint64_t *instructions = &totals->so_far.counts.of[SIM_INSTRUCTIONS];
    if (counted) *instructions = MAX(*instructions, *counted);
    SimProgress progress = totals->so_far;
    g_mutex_unlock(&totals->lock);
    progress.elapsed_ns = (uint64_t)now_us * 1000;
    progress.is_before_window = is_before_window;
    totals->observer->tick(totals->observer->self, &progress);
}
