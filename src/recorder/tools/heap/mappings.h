// The program's anonymous mappings: who made each, and which parts of threads' stacks are dead.
// The caller holds the recorder's lock.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/tools/heap/stacks.h"

void mappings_init(void);

// For the system call that the thread has just made.
void mappings_add(Thread *thread, AddressRange range, bool is_stack);
void mappings_remove(AddressRange range);
bool mappings_hold(GuestAddress address);
// Whether it is in the first thread's stack, or in a mapping that was made for a stack.
bool mappings_is_stack(GuestAddress address);

// How far the program's memory, of any kind, goes on from the address. It may stop at `wanted`.
uint64_t mappings_room(GuestAddress start, uint64_t wanted);

// The break has moved to this address.
void mappings_note_break(Thread *thread, GuestAddress address);
// All that was ever mapped, or added to the break, other than for stacks or by a replaced
// allocator.
uint64_t mappings_taken_bytes(void);

// Says that the thread will use nothing below `lowest`, if its stack is one that nothing else
// shares: the first thread's, or one that the thread library mapped.
void mappings_set_stack_end(const Thread *thread, GuestAddress lowest);

// Takes that back, for a thread that goes on.
void mappings_clear_stack_end(const Thread *thread);

// The first dead part of a stack that ends above the address. False if there is none.
bool mappings_next_dead(GuestAddress address, AddressRange *dead);
