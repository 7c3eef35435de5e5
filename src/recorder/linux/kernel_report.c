#include "recorder/linux/kernel_report.h"

#include "recorder/core/assert.h"
#include "recorder/core/recorder.h"

static _Atomic uint64_t last_change;

void kernel_report_call(KernelCall call) {
    if (recorder.settings.reports_kernel && thread_current()->traces)
        thread_send_event(thread_current(), EVENT_KERNEL_CALL, &call, sizeof call);
}

void kernel_report_change(MemoryChange change) {
    if (!recorder.settings.reports_kernel) return;
    recorder_assert(recorder_is_locked());
    Thread *thread = thread_current();
    change.number = thread->last_change_seen = last_change + 1;
    thread_send_event(thread, EVENT_MEMORY_CHANGE, &change, sizeof change);
    // The host must be able to read a change before any other thread can refer to it.
    ring_publish(&thread->ring);
    atomic_store_explicit(&last_change, change.number, memory_order_release);
}

void kernel_report_changes_seen(Thread *thread) {
    uint64_t number = atomic_load_explicit(&last_change, memory_order_acquire);
    if (number == thread->last_change_seen) return;
    thread->last_change_seen = number;
    thread_send_event(thread, EVENT_MEMORY_SEEN, &number, sizeof number);
}
