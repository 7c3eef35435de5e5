// Follows the program's file descriptors, for --track-fds: where each was opened and closed, which
// are used when they are not open, and which are still open at the end. Nothing is followed under a
// seccomp filter, which might kill the process at the calls that this takes.
#pragma once

#include "recorder/linux/syscalls.h"

// The caller holds the recorder's lock.
void descriptors_init(void);

// These enclose each system call, and take the heap's lock. The second needs the first's result.
bool descriptors_before_call(const Syscall *call);
void descriptors_after_call(const Syscall *call, long result, bool was_closed);

// At the end of the process. The caller holds the heap's lock.
void descriptors_report(struct Thread *thread);
