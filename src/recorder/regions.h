// The map of the address space: what is the program's, what is the recorder's, and what may be run.
// Callers hold the recorder's lock. A pointer to a Region is valid until the map next changes.
#pragma once

#include "recorder/x86_64/context.h"

typedef enum {
    REGION_READ = 1 << 0, // these three equal PROT_*
    REGION_WRITE = 1 << 1,
    REGION_EXECUTE = 1 << 2,
    REGION_PROTECTION = 7,
    REGION_SHARED = 1 << 3,
    REGION_HUGE = 1 << 4,  // the program asked for huge pages
    REGION_STACK = 1 << 5, // the room that the main stack may grow into
    REGION_RECORDER = 1 << 6,
    REGION_LENT = 1 << 7, // a tool's memory that the program may use; no limit or lock applies
    REGION_FIRST_TOOL_FLAG = 1 << 8, // from here up, the flags mean nothing to the recorder
} RegionFlags;

typedef struct {
    GuestAddress start, end;
    unsigned flags;
    uint32_t mapping; // its number in the definitions, or 0 for anonymous memory
} Region;

// Replaces whatever was in its range.
void regions_set(Region region);
void regions_clear(GuestAddress start, GuestAddress end);
// In every region of the range, turns the flags of `mask` into `flags`.
void regions_change(GuestAddress start, GuestAddress end, unsigned mask, unsigned flags);

// The lowest region that ends above `address`, or NULL.
const Region *regions_next(GuestAddress address);
const Region *regions_find(GuestAddress address);
// The flags of all regions in the range, ORed.
unsigned regions_flags(GuestAddress start, GuestAddress end);
bool regions_free(GuestAddress start, GuestAddress end);
// The highest free range of that size and alignment within [floor, ceiling), or 0.
GuestAddress regions_find_room(GuestAddress floor, GuestAddress ceiling, uint64_t size_bytes,
                               uint64_t alignment);
// The size of the regions whose flags within `mask` are `flags`.
uint64_t regions_total_bytes(unsigned mask, unsigned flags);

// Changes whenever the set of huge regions may have. May be read without the lock.
uint32_t regions_huge_version(void);
