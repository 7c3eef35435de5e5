// Which bits of the program's memory are undefined. Each byte has a shadow byte, whose bits are set
// where its own are undefined. So untouched shadow says that all is defined, and two threads share
// a shadow byte only where they share the byte itself. Nothing here takes a lock or uses a vector
// register.
//
// The address space is divided into units of a tebibyte, and a table gives the distance from each
// to its shadow. Only the units in which the recorder places the program's memory are *followed*:
// those of a fixed image, of the heap, and of the other images, the mappings and the stack. The
// rest share one shadow, which translated code may use blindly, but which these functions ignore.
// Memory there is always defined.
//
// If origins are tracked, each aligned word also has the Origin of the last undefined value in it.
#pragma once

#include "recorder/tools/definedness/state.h"
#include "recorder/tools/heap/accesses.h"

enum {
    UNIT_SHIFT = 40,
    UNIT_COUNT = 256, // the table is indexed by one byte of an address
    // It is low enough to be a displacement.
    UNIT_TABLE_ADDRESS = QUICK_CHECK_LIMIT - 3 * MAX_PAGE_BYTES,
    // An address that is this close to followed memory has the same distance as that.
    UNIT_MARGIN_BYTES = 32 << 10,
};

typedef struct {
    uint64_t distances[UNIT_COUNT];
    // For code that believes what it reads: where a unit is not followed, these lead to zeros. They
    // have no margin.
    uint64_t distances_to_read[UNIT_COUNT];
    bool is_followed[UNIT_COUNT];
} UnitTable;

#define UNIT_TABLE ((UnitTable *)UNIT_TABLE_ADDRESS)

// For an unaligned word of shadow.
typedef uint64_t ShadowWord __attribute__((aligned(1), may_alias));

// The caller holds the recorder's lock.
void memory_init(void);

// Where translated code looks for the shadow of any address.
static inline uint8_t *memory_blind_shadow(GuestAddress address) {
    return (uint8_t *)(address + UNIT_TABLE->distances[(address >> UNIT_SHIFT) % UNIT_COUNT]);
}

// NULL if the address is not followed. Else the next UNIT_MARGIN_BYTES of shadow may be used too.
static inline uint8_t *memory_shadow(GuestAddress address) {
    uint64_t unit = address >> UNIT_SHIFT;
    return unit < UNIT_COUNT && UNIT_TABLE->is_followed[unit] ? memory_blind_shadow(address) : NULL;
}

// Any range will do for the rest.

void memory_define(GuestAddress start, uint64_t size_bytes);
// The same for memory that is going away, whose shadow is given back to the kernel.
void memory_discard(GuestAddress start, uint64_t size_bytes);
void memory_undefine(GuestAddress start, uint64_t size_bytes, Origin origin);
// Upwards, as if a byte at a time.
void memory_copy(GuestAddress to, GuestAddress from, uint64_t size_bytes);

// How many bytes at the start of the range are wholly defined.
uint64_t memory_defined_bytes(GuestAddress start, uint64_t size_bytes);

Origin memory_origin(GuestAddress address);
void memory_set_origin(GuestAddress start, uint64_t size_bytes, Origin origin);
