// A set-associative table with exact LRU replacement, for a table whose hits must be cheap.
//
// Each way has a tag, and the time of its last use. A hit only stores the time, so whoever knows
// the way needs no search. The table starts as zeros: no tag is 0, and the time 0 is the oldest.
//
// Times rise in steps of a power of two that is at least the number of ways, so a way's number fits
// below its time. A search (lru_search.h) makes a *key* of each way, and takes the smallest:
//
//     the way that holds the tag                      way
//     any other                     LRU_MISS | time | way
//
// So one minimum finds either the hit or the oldest way, with no branch.
#pragma once

#include "model/carver.h"
#include "model/config/cpu_model.h"

enum {
    LRU_LANES = 8,               // ways that a search takes at once
    LRU_PADDING = 2 * LRU_LANES, // ways past the last that the widest vector may read
    LRU_MISS = 1U << 30,         // times must stay below it
    LRU_LATE = LRU_MISS / 2,     // once they pass this, call lru_rewind on each table of the clock
};

typedef struct {
    uint64_t *tags;
    uint32_t *times;
    uint32_t *way_keys; // each way's number, then padding of keys that are never the smallest
    uint32_t ways, sets;
    uint32_t way_mask; // the low bits of a key, which hold the way
    bool sets_are_power_of_two;
} Lru;

void lru_init(Lru *table, CpuTable shape, Carver *carver);

// For a table in the caller's arrays. They have room for its entries and LRU_PADDING more, since a
// search reads whole vectors.
void lru_init_view(Lru *table, CpuTable shape, uint64_t *tags, uint32_t *times, Carver *carver);

// Renumbers the times in the same order, from `step` up. Returns a time that is later than all.
uint32_t lru_rewind(const Lru *table, uint32_t step);

// The index in `tags` and `times` of the first way of the set for a line or page number.
static inline size_t lru_set(const Lru *table, uint64_t number) {
    return table->ways *
           (table->sets_are_power_of_two ? number & (table->sets - 1) : number % table->sets);
}
