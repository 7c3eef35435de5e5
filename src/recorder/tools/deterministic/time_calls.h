// The system calls that read a clock or set a timer.
#pragma once

#include "recorder/linux/syscalls.h"

// Makes any call, and pins it if it is about time: those above, waits, and io_uring's.
SyscallHandler pinned_clock_syscall;
