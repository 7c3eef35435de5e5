// Tells the host what kind of work each of the program's system calls was, and which of the
// program's memory the kernel used for it (trace/kernel_event.h).
//
// What a call does to the address space is reported by its handler, under the lock. So is a clone.
// The host itself sees that an exec has succeeded.
#pragma once

#include "recorder/linux/syscalls.h"

// What must be known from before a call in order to report it.
typedef struct {
    bool writes_file;
    uint64_t file_bytes; // the size of that file
} CallStart;

// For the calls that do not return. The caller does not hold the lock.
CallStart syscall_report_start(const Syscall *call);
void syscall_report_result(const Syscall *call, CallStart start, long result);
