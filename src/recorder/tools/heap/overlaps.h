// Finds copies whose source and destination overlap, by Memcheck's rules.
//
// glibc's memcpy and memmove are one function, and only the first forbids an overlap. So the
// program is given another address for memcpy, whose hook checks the call and then jumps to that
// function. The address is that of a return instruction in memcpy's resolver, which is sure to be
// mapped and to decode, and which debuggers name memcpy.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/tools/heap/string_checks.h"

// Prepares that for a C library. The caller holds the recorder's lock.
void overlaps_hook(const Module *module);

// What the program is to call, now that the resolver at this address has chosen `entry`.
GuestAddress overlaps_divert(GuestAddress resolver, GuestAddress entry);

// For a thread at the entry of any string routine.
void overlaps_check(Thread *thread, const StringRoutine *routine);

// In the folder of each architecture: an address in the function that decodes as a return, or 0.
GuestAddress overlaps_find_return(GuestAddress function);
