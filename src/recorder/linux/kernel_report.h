// Sends the events of trace/kernel_event.h, for the calling thread. These functions do nothing
// unless the host has asked for them.
#pragma once

#include "recorder/core/thread.h"
#include "trace/kernel_event.h"

void kernel_report_call(KernelCall call);

// The caller holds the lock, and has made the change under it. This gives the change its number.
void kernel_report_change(MemoryChange change);

static inline void kernel_report_range(MemoryAction action, GuestAddress start, GuestAddress end,
                                       unsigned flags) {
    kernel_report_change(
        (MemoryChange){.action = action, .flags = (uint16_t)flags, .range = {start, end}});
}

static inline void kernel_report_flags(GuestAddress start, GuestAddress end, unsigned mask,
                                       unsigned flags) {
    kernel_report_change((MemoryChange){.action = MEMORY_SET_FLAGS,
                                        .flags = (uint16_t)flags,
                                        .mask = (uint16_t)mask,
                                        .range = {start, end}});
}

// Tells the host if other threads have made changes since this one last looked. It needs no lock,
// and may be called in a signal handler.
void kernel_report_changes_seen(Thread *thread);
