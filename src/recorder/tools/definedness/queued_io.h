// io_uring's requests are in memory that the program shares with the kernel, and they complete with
// no system call. So what a request may write is marked as defined when it is submitted.
#pragma once

#include "recorder/linux/syscalls.h"
#include "trace/record.h"

// Before io_uring_enter. It takes the recorder's lock.
void queued_io_define_submitted(const struct Thread *thread);
// After any call that has succeeded: learns of new rings. It may take that lock.
void queued_io_note_call(const Syscall *call, long result);
// The caller holds that lock.
void queued_io_unmapping(AddressRange range);
