// Counts what the common system calls read from blocks and write to them.
#pragma once

#include "recorder/linux/syscalls.h"

// After the call. As in DHAT, all that the kernel is offered counts as read, and only what it has
// filled as written.
void kernel_accesses_count(const Syscall *call, long result);
