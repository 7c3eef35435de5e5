// Stops a thread at whatever point of translated code a signal found it.
#pragma once

#include "recorder/arch/x86_64/fragment.h"
#include "recorder/core/thread.h"

#include <ucontext.h>

// Edits the interrupted context so that the thread leaves the cache with the program's exact state
// before some instruction, and with its trace and count ending there.
void recover_leave_cache(Thread *thread, ucontext_t *interrupted);

// If the fault at `address` was a record running into the end of its chunk, moves the record to
// the next chunk, so that the store can be tried again, and returns true.
bool recover_full_chunk(Thread *thread, ucontext_t *interrupted, uint64_t address);

// A program that checks alignment, as the JVM does for a moment, makes the comparison of a block
// with its source fault. If that was the fault, does the comparison and returns true.
bool recover_misaligned_check(ucontext_t *interrupted);

// Takes back the last instruction of the block that the thread has just left the cache from.
void recover_uncount_last(Thread *thread, const Fragment *fragment);
