// What goes into and comes out of system calls.
#pragma once

#include "recorder/linux/syscalls.h"

// Reports the undefined values that the call is about to be given.
void kernel_calls_check(const Syscall *call);

// Makes the call, and marks what it has written as defined.
SyscallHandler kernel_calls_wrap;
