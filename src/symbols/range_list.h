// Reads a list of address ranges from .debug_ranges or .debug_rnglists. libdw does that for all
// other code, but the lists of a split unit start from an address that only its skeleton has.
#pragma once

#include "base/cursor.h"

typedef struct {
    ByteCursor entries;
    ByteCursor addresses; // the unit's part of .debug_addr
    uint64_t base;        // at first, the unit's lowest address
    uint16_t version;     // of DWARF
    uint8_t address_bytes;
} RangeList;

// False at the end of the list, and where it is damaged.
bool range_list_next(RangeList *list, uint64_t *start, uint64_t *end);
