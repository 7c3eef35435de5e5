// A quick hash of 32 bits. Simulated counts depend on it, and docs/internals/models.md defines it.
#pragma once

#include <stdint.h>

// A prime near 2^32 divided by the golden ratio, which spreads neighbouring numbers most evenly.
#define ADDRESS_HASH_MULTIPLIER 0x9e3779b1U
// A product's high bits are the best mixed, so they are folded into the low ones.
enum { ADDRESS_HASH_SHIFT = 15 };

static inline uint32_t address_hash(uint32_t address) {
    uint32_t mixed = address * ADDRESS_HASH_MULTIPLIER;
    return mixed ^ mixed >> ADDRESS_HASH_SHIFT;
}

// An index into a table of 2^bits entries.
static inline uint32_t address_hash_index(uint32_t address, unsigned bits) {
    return address * ADDRESS_HASH_MULTIPLIER >> (32 - bits);
}
