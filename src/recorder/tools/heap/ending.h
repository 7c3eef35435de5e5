// The end of a process: stops its other threads, lets the C and C++ libraries free what they keep
// for themselves, and reports what is left.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/linux/syscalls.h"
#include "recorder/tools/common/modules.h"

// Returns true if the call is not to be made: the thread has been sent elsewhere, or gets `result`.
bool ending_takes_syscall(Syscall *call, long *result);

// Whether the checker must catch this signal when the program does not, to seek leaks first.
bool ending_outlasts_signal(int signal);
// The thread is about to kill its process with this signal.
void ending_before_death(Thread *thread, const siginfo_t *info);

// The caller holds the recorder's lock for these.
void ending_hook(const Module *module);
void ending_remove(AddressRange range);
void ending_before_entry(Thread *thread);
// Does not return once another thread is ending the process.
void ending_stop_if_another_ends(const Thread *thread);
// In the child of a fork, where the thread that was ending its parent does not exist.
void ending_cancel(void);
