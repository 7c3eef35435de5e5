// Some pointers into the middle of a block are how it is meant to be held. These are the four kinds
// that Memcheck's manual describes, and one of glibc's. The caller holds the recorder's lock.
#pragma once

#include "recorder/core/guest_memory.h"

bool interior_pointer_is_usual(GuestAddress start, uint64_t size_bytes, GuestAddress pointer);
