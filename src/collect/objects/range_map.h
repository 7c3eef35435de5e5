// Ranges of addresses that do not overlap, each with a value.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end;
    uint32_t value;
    uint64_t detail;
} ValuedRange;

static inline bool range_holds(const ValuedRange *range, uint64_t address) {
    return address - range->start < range->end - range->start;
}

typedef GTree RangeMap;

RangeMap *range_map_new(void); // free it with g_tree_unref()
void range_map_add_all(RangeMap *to, RangeMap *from);

// Both cut back the ranges that are in the way.
void range_map_set(RangeMap *map, ValuedRange range);
void range_map_clear(RangeMap *map, uint64_t start, uint64_t end);

// NULL, or valid until the map changes.
const ValuedRange *range_map_find(RangeMap *map, uint64_t address);
