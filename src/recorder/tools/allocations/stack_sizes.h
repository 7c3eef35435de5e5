// Follows how much of each thread's stack is in use, for Massif's --stacks.
//
// A stack is deepest just before it shrinks, so a hook comes before the instructions that may raise
// the stack pointer. It nearly always returns at once: the ledger has said how deep the stack would
// have to be for a new peak, and when a snapshot is next due.
#pragma once

#include "recorder/tools/allocations/state.h"

// For a thread that has yet to run. If `bottom` is 0, this takes the recorder's lock to find it.
void stack_sizes_begin(Thread *thread, GuestAddress bottom);

// For Tool.instrument. Each architecture implements it.
void stack_sizes_emit(struct Builder *builder, const struct Instruction *instruction,
                      const struct Instruction *end);

// The handler of that hook's rare case.
void stack_sizes_look(Thread *thread, const void *unused);
