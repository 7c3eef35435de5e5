// A byte for each granule of the address space, which says how far from the granule's start the
// program may go: SHADOW_REACH bytes, less the byte's value. So untouched shadow allows everything,
// and one byte decides any access of up to SHADOW_MAX_ACCESS_BYTES, aligned or not.
//
// The shadow of heap that was never used is closed: it cannot be read, which forbids at no cost.
//
// The shadow only picks out accesses for a closer look; marks.h has the truth.
#pragma once

#include "recorder/core/guest_memory.h"
#include "trace/address.h"

enum {
    GRANULE_SHIFT = 5,
    GRANULE_BYTES = 1 << GRANULE_SHIFT,
    SHADOW_MAX_ACCESS_BYTES = 64,
    SHADOW_REACH = GRANULE_BYTES + SHADOW_MAX_ACCESS_BYTES,
    SHADOW_BASE = INT32_MAX - 8 * MAX_PAGE_BYTES + 1,  // high, but it fits a displacement
    SHADOW_PAGE_SPAN = MAX_PAGE_BYTES * GRANULE_BYTES, // what one page of shadow describes
};

#define SHADOW_BYTES (UINT64_C(1) << (USER_ADDRESS_BITS - GRANULE_SHIFT))

// These ranges are whole spans. What is opened allows everything; false if the kernel refuses.
void shadow_close(GuestAddress start, uint64_t size_bytes);
bool shadow_open(GuestAddress start, uint64_t size_bytes);

// Says how far the program may go from the start of this granule, which is at most SHADOW_REACH.
void shadow_set(GuestAddress granule, uint64_t room_bytes);

// Both ranges start at a granule. Of a huge range, only the first part and the end are forbidden.
void shadow_allow(GuestAddress start, uint64_t size_bytes);
void shadow_forbid(GuestAddress start, uint64_t size_bytes);
