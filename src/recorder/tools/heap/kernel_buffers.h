// Checks the memory that a system call is asked to read or write, for the common calls.
#pragma once

#include "recorder/linux/syscalls.h"

typedef struct {
    const char *name; // of the parameter, as in Memcheck's reports
    GuestAddress start;
    uint64_t size_bytes; // for a path, the most that the kernel reads
    bool is_written, is_path;
} KernelRange;

typedef void KernelRangeVisitor(struct Thread *thread, const KernelRange *range);

void kernel_buffers_visit(const Syscall *call, KernelRangeVisitor *visit);

// Before the call is made. It takes the heap's lock to report an error.
void kernel_buffers_check(const Syscall *call);

// After the call has failed with EFAULT: reports its buffers that are not mapped, as Memcheck does.
// It takes both locks.
void kernel_buffers_check_mapped(const Syscall *call);
