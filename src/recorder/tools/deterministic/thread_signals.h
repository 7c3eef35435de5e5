// Signals between threads that take turns (turns.h). The kernel carries them, and the sender keeps
// the turn until the signal has arrived. So its handler runs at the start of the target's next
// slice.
#pragma once

#include "recorder/linux/syscalls.h"

// For kill, tkill, tgkill, rt_sigqueueinfo and rt_tgsigqueueinfo.
SyscallHandler thread_signals_send;
// For pause and rt_sigsuspend.
SyscallHandler thread_signals_suspend;
SyscallHandler thread_signals_timed_wait;
