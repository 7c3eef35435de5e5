// The map of the address space: what is the program's, what is the recorder's, and what may be run.
// The kernel would tell that only through /proc, slowly, and not at all in a sandbox.
//
// Callers hold the recorder's lock. A pointer to a Mapping is valid until the map next changes.
#pragma once

#include "recorder/core/guest_memory.h"

typedef enum {
    MAPPING_READ = 1 << 0, // these three equal PROT_*
    MAPPING_WRITE = 1 << 1,
    MAPPING_EXECUTE = 1 << 2,
    MAPPING_PROTECTION = 7,
    MAPPING_SHARED = 1 << 3,
    MAPPING_HUGE = 1 << 4,  // the program asked for huge pages
    MAPPING_STACK = 1 << 5, // the room that the main stack may grow into
    MAPPING_RECORDER = 1 << 6,
    MAPPING_LENT = 1 << 7,  // a tool's memory that the program may use; no limit or lock applies
    MAPPING_IMAGE = 1 << 8, // as AREA_IMAGE
    MAPPING_FIRST_TOOL_FLAG = 1 << 9, // from here up, the flags mean nothing to the recorder
} MappingFlags;

typedef struct {
    GuestAddress start, end;
    unsigned flags;
    uint32_t definition; // its number in core/definitions.h, or 0 for anonymous memory
} Mapping;

// Replaces whatever was in its range.
void address_map_set(Mapping mapping);
void address_map_clear(GuestAddress start, GuestAddress end);
// In every mapping of the range, turns the flags of `mask` into `flags`.
void address_map_change(GuestAddress start, GuestAddress end, unsigned mask, unsigned flags);

// The lowest mapping that ends above `address`, or NULL.
const Mapping *address_map_next(GuestAddress address);
// The same among those that have any of these flags.
const Mapping *address_map_next_with(GuestAddress address, unsigned flags);
const Mapping *address_map_find(GuestAddress address);
// The flags of all mappings in the range, ORed.
unsigned address_map_flags(GuestAddress start, GuestAddress end);
bool address_map_is_free(GuestAddress start, GuestAddress end);
// The highest free range of that size and alignment within [floor, ceiling), or 0.
GuestAddress address_map_find_room(GuestAddress floor, GuestAddress ceiling, uint64_t size_bytes,
                                   uint64_t alignment);
// The size of the mappings whose flags within `mask` are `flags`.
uint64_t address_map_total_bytes(unsigned mask, unsigned flags);

// Changes whenever the set of huge mappings may have. May be read without the lock.
uint32_t address_map_huge_version(void);

// Maps zeroed pages for the recorder's own use, and enters them so that the program may not map
// over them. They are touched lazily. Ends the run if the kernel refuses.
void *recorder_map(size_t size_bytes, int protection);
void recorder_unmap(void *memory, size_t size_bytes);
