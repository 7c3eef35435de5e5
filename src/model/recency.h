// A set-associative table with exact LRU replacement, in memory that starts as zeros, for a level
// that sees each of its look-ups. A set is a list of tags from the most recent, so one look-up is
// one vector comparison and one shift. (The first level's hits cannot afford that: see lru.h.)
#pragma once

#include "model/lru.h"

enum { RECENCY_LANES = 16 };

typedef struct {
    uint32_t *tags;      // each set is padded to `stride`
    uint64_t *wide_tags; // in place of those, where they would not fit or be mostly padding
    uint32_t ways, sets, stride;
    unsigned tag_shift;
    bool sets_are_power_of_two;
} Recency;

// Its line or page numbers will be below 2 to the power of `number_bits`.
void recency_init(Recency *table, CpuTable shape, unsigned number_bits, Carver *carver);

static inline size_t recency_set(const Recency *table, uint64_t number) {
    return table->stride *
           (table->sets_are_power_of_two ? number & (table->sets - 1) : number % table->sets);
}

// Never 0. Numbers of one set lie at least `sets` apart, so their low bits tell nothing.
static inline uint64_t recency_tag(const Recency *table, uint64_t number, bool is_huge_page) {
    uint64_t tag = (number >> table->tag_shift) + 1;
    return is_huge_page ? -tag : tag;
}

// Makes the tag the most recent of its set, and returns its old place: `ways` if it had none.
uint32_t recency_use_wide(const Recency *table, size_t set, uint64_t tag);
