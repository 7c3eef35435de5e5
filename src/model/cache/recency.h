// A set-associative table with exact LRU replacement, for the last level.
//
// A set is a list of tags from the most recent to the oldest, so a look-up is one vector comparison
// and one shift, hit or miss, and also tells how recent the line was. A set is half as large as in
// a SetTable, which matters where the table does not fit the host's caches. The table starts as
// zeros, and no tag is 0.
#pragma once

#include "model/carver.h"
#include "model/config/cpu_model.h"

enum { RECENCY_LANES = 16 }; // tags that a look-up takes at once: one line of the host's cache

typedef struct {
    uint32_t *tags;      // each set is padded to `stride`
    uint64_t *wide_tags; // in place of those, where they would not fit or be mostly padding
    uint32_t ways, sets, stride;
    unsigned tag_shift;
    bool sets_are_power_of_two;
} Recency;

// Its line numbers will have at most `number_bits`.
void recency_init(Recency *table, CpuTable shape, unsigned number_bits, Carver *carver);

static inline size_t recency_set_number(const Recency *table, uint64_t number) {
    return table->sets_are_power_of_two ? number & (table->sets - 1) : number % table->sets;
}

// The index of the first tag of the set for a line number.
static inline size_t recency_set(const Recency *table, uint64_t number) {
    return table->stride * recency_set_number(table, number);
}

// Numbers of one set lie at least `sets` apart, so their low bits can be left out.
static inline uint64_t recency_tag(const Recency *table, uint64_t number) {
    return (number >> table->tag_shift) + 1;
}

// How many tags of its set are more recent than this one: `ways` if it is not there.
uint32_t recency_find(const Recency *table, uint64_t number);

// Takes a tag out, if it is there. The set's oldest way is then empty.
void recency_remove(const Recency *table, uint64_t number);

// For a table with wide tags. Makes the tag the most recent of its set, and returns its old index
// in the set: `ways` if it was not there.
uint32_t recency_use_wide(const Recency *table, size_t set, uint64_t tag);
