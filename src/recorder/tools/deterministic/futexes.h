// The futexes of threads that take turns (turns.h). The kernel never sees their waits, so that who
// is woken, and when, depends on the program alone. Only futexes in memory that another process may
// share are left to the kernel.
#pragma once

#include "recorder/linux/syscalls.h"

SyscallHandler futexes_call;
// For the newer call futex_wake, whose waiters may have used the older one.
SyscallHandler futexes_call_wake;

// Does the kernel's part at the end of a thread: it clears the word by which the thread is joined,
// and wakes whoever waits for that, or for a robust mutex that the thread holds.
void futexes_end_thread(struct Thread *thread);
void futexes_reset_after_fork(void);
