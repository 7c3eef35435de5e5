// The beginnings and ends of threads and processes.
//
// A child that shares memory gets a Thread of its own and starts on its recorder stack. A child
// with a copy of memory keeps the caller's Thread and the code cache, and moves to new slots.
#pragma once

#include "recorder/linux/syscalls.h"

SyscallHandler clone_handle, clone_exit_thread, clone_exit_process;

// Gets the last of every thread's trace to the host, and closes the caller's.
void clone_prepare_to_end_process(struct Thread *thread);
// Only the first half of that, before an exec, which may fail.
void clone_publish_other_threads(const struct Thread *thread);
