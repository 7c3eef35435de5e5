// A hook is a call from translated code to C, at a chosen address of the program such as a
// function's entry. One costs about as much as thirty instructions, since the thread does not leave
// the code cache.
//
// A handler runs on the recorder's stack, with the program's general registers, flags and address
// in the thread's Context, where it may change the registers. It
// - must not take the recorder's lock: a thread that holds it may be waiting for this one;
// - loses the vector registers, which at a function's entry only hold floating-point arguments;
//   arch_hook_keeping_vectors() is for other addresses;
// - sends events between thread_take_cursor and thread_give_cursor;
// - is run again if it lets the program go on, and a signal comes before the next instruction.
#pragma once

#include "recorder/core/thread.h"

// These three need no lock. A hook takes effect in code that is translated after it is added. An
// address has at most one hook, and the first one stays.
void hooks_add(GuestAddress pc, Hook hook);
void hooks_remove(AddressRange range);
// Its handler is NULL if there is none.
Hook hooks_find(GuestAddress pc);

// For an address that may have been translated already. Dropping that translation takes the lock,
// so the hook is added only when the thread next enters the code cache: see
// arch_hook_leave_cache(). A thread can wait for one hook at a time.
void hooks_add_at_next_entry(Thread *thread, GuestAddress pc, Hook hook);
// The dispatcher calls this once it has dropped the translation.
void hooks_add_wanted(Thread *thread);
