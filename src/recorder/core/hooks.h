// Calls from translated code to C, at chosen addresses of the program such as a function's entry.
// One costs about as much as thirty instructions, since the thread does not leave the code cache.
//
// A handler runs on the recorder's stack, with the program's general registers, flags and address
// in the thread's Context, where it may change the registers. It
// - must not take the recorder's lock: a thread that holds it may be waiting for this one;
// - loses the vector registers, which at a function's entry only hold floating-point arguments;
// - sends events between thread_take_cursor and thread_give_cursor;
// - is run again if it lets the program go on, and a signal comes before the next instruction.
#pragma once

#include "recorder/core/thread.h"

// These three need no lock. A hook takes effect in code that is translated after it is added. The
// first at an address stays.
void hooks_add(GuestAddress pc, Hook hook);
void hooks_remove(AddressRange range);
// Its handler is NULL if there is none.
Hook hooks_find(GuestAddress pc);

// For an address that may have been translated already. That takes the lock, so the hook is added
// only when the thread next enters the code cache: see hook_leave_cache(). A thread can wait for
// one hook at a time.
void hooks_add_at_next_entry(Thread *thread, GuestAddress pc, Hook hook);
// The dispatcher's part of that. The caller holds the lock.
void hooks_add_wanted(Thread *thread);

// A handler whose `data` is another Hook, which it runs without losing the vector registers.
HookHandler hook_keeping_vectors;

// The rest is in x86_64/hook_calls.c, for handlers at a function's entry.

// The place of an integer argument, counting from 1.
uint64_t *hook_argument(Thread *thread, unsigned number);

GuestAddress hook_stack_pointer(const Thread *thread);
// For a handler at a return address: the integer that was returned.
uint64_t hook_result(const Thread *thread);

// Goes to the dispatcher, which comes back to the same address and so runs the handler again.
void hook_leave_cache(Thread *thread);

// Returns to the caller without running the function.
void hook_return(Thread *thread, uint64_t result);

// Lets the function run, and has the handler called again when it returns: then this gives true,
// and the handler must end with hook_return. The function must have no arguments on the stack.
bool hook_await_result(Thread *thread, uint64_t *result);
