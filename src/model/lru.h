// A set-associative table with exact LRU replacement, in memory that starts as zeros.
//
// Each way has a tag, which is never 0, and the time of its last use. Times rise in steps of at
// least the number of ways, so that a way's number fits below its time, and one search for the
// smallest such key finds both a hit and the victim.
#pragma once

#include "model/config/cpu_model.h"

#include <stddef.h>

enum { LRU_LANES = 8, LRU_PADDING = 2 * LRU_LANES, LRU_MISS = 1U << 30 };

// Times must stay below LRU_MISS. Once they pass this, call lru_rewind on every table of the clock.
enum { LRU_LATE = LRU_MISS / 2 };

typedef struct {
    uint64_t *tags;
    uint32_t *times;
    uint32_t *way_keys; // each way's number, padded to whole vectors with keys that never win
    uint32_t ways, sets, way_mask;
    bool sets_are_power_of_two;
} Lru;

// Hands out pieces of one allocation. With no memory, it only adds up their sizes.
typedef struct {
    char *memory;
    size_t used_bytes;
} Carver;

void *carve(Carver *carver, size_t count, size_t size_bytes);

// `tags` and `times` have room for the table's entries and LRU_PADDING more, since a search reads
// whole vectors. If they are NULL, they are carved too.
void lru_init(Lru *table, CpuTable shape, uint64_t *tags, uint32_t *times, Carver *carver);

// Renumbers the times in the same order, from `step` up. Returns a time that is later than all.
uint32_t lru_rewind(const Lru *table, uint32_t step);

// The position of the first way of the set for a line or page number.
static inline size_t lru_set(const Lru *table, uint64_t number) {
    return table->ways *
           (table->sets_are_power_of_two ? number & (table->sets - 1) : number % table->sets);
}
