// Reports uses of undefined values, through the heap checker. These take the heap's lock, and lose
// the vector registers.
#pragma once

#include "recorder/tools/definedness/state.h"

// `name` is that of a routine for BY_ROUTINE, and of a parameter for BY_KERNEL.
void report_value(Thread *thread, UndefinedUse use, HeapActor actor, const char *name,
                  Origin origin);

// Reports the first undefined byte of the range, and returns its address; or 0 if it has none.
GuestAddress report_buffer(Thread *thread, HeapActor actor, const char *name, GuestAddress start,
                           uint64_t size_bytes);
