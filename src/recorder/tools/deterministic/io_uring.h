// Pins io_uring's waits and timeouts, which travel through shared memory.
#pragma once

#include "recorder/linux/syscalls.h"

SyscallHandler pinned_io_uring_setup, pinned_io_uring_register, pinned_io_uring_enter;
// After an mmap that succeeded, or before a munmap.
void pinned_io_uring_mapped(const Syscall *call, GuestAddress address);
void pinned_io_uring_unmapped(const Syscall *call);
// Moves the clock for each timeout that has expired since the last look.
void pinned_io_uring_catch_up(void);
