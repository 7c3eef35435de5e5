// Tells the host where threads wake each other through the kernel, with the SyncEvents of
// trace/thread_event.h. It sends nothing until the address space has had a second thread, or if no
// cache is simulated.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/linux/syscalls.h"

// These come before and after each system call. The first returns what the second needs.
uint64_t sync_report_start(const Syscall *call);
void sync_report_result(const Syscall *call, uint64_t point_before, long result);

// For a thread that has run for a while with no other point. It may be called in a signal handler.
void sync_report_progress(Thread *thread);

// The thread has run untraced for a while. To the other threads, that is like a sleep.
void sync_report_gap(Thread *thread);
