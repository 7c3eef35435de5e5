// Marks on a stack last only as long as their frame. Nothing follows the stack pointer, so this
// notes the frame that holds each marked range, and lifts the mark when that frame is gone.
#pragma once

#include "recorder/core/thread.h"

// The thread, at a client request, is about to forbid the range. Returns false if it must not,
// because the range is on a stack where its frame cannot be found. The caller holds both locks.
bool stack_marks_admit(Thread *thread, AddressRange range);

// Lifts the marks of frames that are gone, and returns whether there were any. `pc` is within the
// thread's instruction, and `address` is where it is about to find a mark. The caller holds the
// heap's lock.
bool stack_marks_lift_stale(Thread *thread, GuestAddress pc, GuestAddress address);

// For a hook at a return address. It takes the heap's lock.
void stack_marks_at_return(Thread *thread);
