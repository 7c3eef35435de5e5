// Ranges that the program has given names with VALGRIND_CREATE_BLOCK, only so that errors within
// them are described better. The caller holds the heap's lock.
#pragma once

#include "recorder/tools/heap/stacks.h"

typedef struct {
    GuestAddress start;
    uint64_t size_bytes; // 0 in a free entry
    StackId named_at;
    char name[HEAP_DETAIL_BYTES];
} NamedRange;

// Returns the lowest free handle, or UINT64_MAX if the range is empty or there are too many.
uint64_t named_ranges_add(GuestAddress start, uint64_t size_bytes, GuestAddress name,
                          StackId stack);
// Returns false if there is no such handle.
bool named_ranges_discard(uint64_t handle);

// Gives NULL if no range holds the address.
const NamedRange *named_ranges_find(GuestAddress address);
