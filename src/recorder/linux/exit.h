// The ends of threads and processes. The host must get all of every thread's trace, also from the
// threads that the kernel is about to kill without notice.
#pragma once

#include "recorder/linux/syscalls.h"

// For exit and exit_group.
SyscallHandler exit_thread, exit_whole_process;

// Makes the process's other threads publish what they have run. That is enough before an exec,
// which may fail.
void exit_publish_other_threads(const struct Thread *thread);
// Does that, and closes the caller's slot.
void exit_prepare_to_end_process(struct Thread *thread);
