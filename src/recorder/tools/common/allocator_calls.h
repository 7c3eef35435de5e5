// Follows a call of an allocator that runs its own code, from the function's entry to its result.
//
// The result is caught by a hook at the return address. Changing that address would be simpler, but
// the simulated predictor would see it, and an exception could not pass it. A thread awaits one
// call at a time, in an AllocatorCall that its tool keeps for it.
#pragma once

#include "recorder/core/hooks.h"
#include "recorder/tools/common/allocator_functions.h"

typedef struct {
    const AllocatorFunction *function; // NULL if no call is awaited
    GuestAddress entry_sp, returns_to; // as they were at the function's entry
    uint64_t first_argument, size_bytes;
} AllocatorCall;

// For a handler at the function's entry. False means that the return address has no hook yet: the
// handler must then return at once, and it is run again when `at_return` has been added there.
bool allocator_call_await(AllocatorCall *awaited, Thread *thread, const AllocatorFunction *function,
                          Hook at_return);

// Whether the thread is below the frame of an awaited call.
bool allocator_call_is_in_progress(const AllocatorCall *call, const Thread *thread);
// For a handler at a function's entry: the same, or the awaited function has jumped to this one.
bool allocator_call_is_nested(const AllocatorCall *call, const Thread *thread);

// For the handler of `at_return`, which the program also reaches by jumps and from other functions.
// If the call has returned, the handler must clear its `function`.
bool allocator_call_has_returned(const AllocatorCall *call, const Thread *thread);
GuestAddress allocator_call_result(const AllocatorCall *call,
                                   const Thread *thread); // the block, or 0
