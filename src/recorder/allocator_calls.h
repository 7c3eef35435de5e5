// Follows a call of an allocator that runs its own code, from the function's entry to its result.
//
// The result is caught by a hook at the return address. Changing that address would be simpler, but
// the simulated predictor would see it, and an exception could not pass it. A thread awaits one
// call at a time, in Thread.allocator_call.
#pragma once

#include "recorder/hooks.h"

// For a handler at the function's entry. False means that the return address has no hook yet: the
// handler must then return at once, and it is run again.
bool allocator_call_await(Thread *thread, const AllocatorFunction *function);

// Whether the thread is below the frame of an awaited call.
bool allocator_call_is_in_progress(const Thread *thread);
// For a handler at a function's entry: the same, or the awaited function has jumped to this one.
bool allocator_call_is_nested(const Thread *thread);

// Adds the hook that a thread has asked for, before it enters the code cache. The caller holds the
// recorder's lock.
void allocator_calls_before_entry(Thread *thread, Hook at_return);

// For that hook's handler, which the program also reaches by jumps and from other functions. If
// the call has returned, the handler must clear its `function`.
bool allocator_call_has_returned(const Thread *thread);
GuestAddress allocator_call_result(const Thread *thread); // the block, or 0
