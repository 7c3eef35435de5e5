// Tells the host what kind of work each of the program's system calls was, and which of the
// program's memory the kernel used for it (trace/kernel_event.h).
//
// What a call does to the address space is reported by its handler, under the lock. So is a clone.
// The host itself sees that an exec has succeeded.
#pragma once

#include "recorder/linux/syscalls.h"

// For the calls that do not return. The caller does not hold the lock.
void syscall_report_start(const Syscall *call);
void syscall_report_result(const Syscall *call, long result);
