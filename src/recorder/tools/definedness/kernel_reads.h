// Checks the structures that system calls read. Only their fields that the kernel uses must be
// defined. Plain buffers and paths are in heap/kernel_buffers.h.
#pragma once

#include "recorder/linux/syscalls.h"

// Before the call is made.
void kernel_reads_check(const Syscall *call);

// These report the first undefined byte, with this name for the parameter.
void kernel_reads_check_bytes(struct Thread *thread, const char *name, GuestAddress start,
                              uint64_t size_bytes);
void kernel_reads_check_string(struct Thread *thread, const char *name, GuestAddress start,
                               uint64_t most_bytes);
