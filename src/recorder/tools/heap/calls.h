// Replaces the program's allocation functions, with the blocks of blocks.h. All of these are
// for a handler at a function's entry, and take the heap's lock themselves.
#pragma once

#include "recorder/core/hooks.h"
#include "recorder/tools/common/allocator_functions.h"

// The whole of a function, whose AllocatorFunction is the data. The function's own code runs only
// to fail, or where allocators.h says so.
HookHandler calls_replace;

// The parts, for extensions that do more. They report bad frees, and do not return to the caller.

uint64_t *calls_block_argument(Thread *thread, const AllocatorFunction *function);
// Gives a zeroed block, or 0 if there is no memory.
GuestAddress calls_allocate(Thread *thread, const AllocatorFunction *function, uint64_t size_bytes);
// To the size that the arguments give. Returns false if there is no memory.
bool calls_resize(Thread *thread, const AllocatorFunction *function, GuestAddress old,
                  GuestAddress *block);
void calls_free(Thread *thread, const AllocatorFunction *function, GuestAddress block);
