// The look-ups of a SetTable, for NAME.simd.c files.
//
// Each takes the table's *width*, which must be a constant: the ways that one unrolled search
// covers. A loop is compiled for each width, and set_table_width() says which of them to run.
#pragma once

#include "model/cache/set_table.h"
#include "model/vectors/lanes.h"

typedef enum { ANY_WIDTH = 0, NARROW_SETS = 8, WIDE_SETS = 16 } SetWidth;

ALWAYS_INLINE SetWidth set_table_width(const SetTable *table) {
    if (table->high_words || !table->sets_are_power_of_two || table->ways > WIDE_SETS)
        return ANY_WIDTH;
    return table->ways > NARROW_SETS ? WIDE_SETS : NARROW_SETS;
}

// A copy that can stay in registers, and in which the compiler sees what the width implies. Its
// user must copy the clock back.
ALWAYS_INLINE SetTable set_table_copy(const SetTable *table, SetWidth width) {
    SetTable copy = *table;
    if (width == ANY_WIDTH) return copy;
    copy.high_words = NULL;
    copy.sets_are_power_of_two = true;
    return copy;
}

ALWAYS_INLINE void set_table_prefetch(const SetTable *table, SetWidth width, uint64_t line) {
    const size_t set = set_table_key(table, line, false).set;
    __builtin_prefetch(&table->words[set]);
    if (width != NARROW_SETS) __builtin_prefetch(set_table_time(table, set));
}

// The way that has the key, or NOT_IN_SET.
ALWAYS_INLINE size_t set_table_search(const SetTable *table, SetWidth width, SetKey key) {
    const uint32_t *tags = table->words + key.set;
    const Lanes wanted = lanes_all((uint32_t)key.tag);
    if (width != ANY_WIDTH) {
        LaneSet hits = 0;
#pragma GCC unroll 4
        for (unsigned first = 0; first < width; first += LANES)
            hits |= lanes_equal(lanes_load(tags + first), wanted) << first;
        hits &= (1U << table->ways) - 1;
        return hits ? key.set + (unsigned)__builtin_ctz(hits) : NOT_IN_SET;
    }
    LaneSet hits = 0;
    unsigned first = 0;
    // Up to 32 ways are taken together, so that the host need not predict which vector hits.
    for (unsigned next = 0; next < table->ways; first = next) {
        for (; next < table->ways && next - first < 32; next += LANES)
            hits |= lanes_equal(lanes_load(tags + next), wanted) << (next - first);
        for (; hits; hits &= hits - 1) {
            const size_t way = key.set + first + (unsigned)__builtin_ctz(hits);
            if (way < key.set + table->ways &&
                (!table->high_words || table->high_words[way] == key.tag >> 32))
                return way;
        }
    }
    return NOT_IN_SET;
}

// The times of a vector of ways. Lanes past the set's last way are later than any.
ALWAYS_INLINE Lanes times_of_ways(const SetTable *table, size_t set, unsigned first) {
    typedef int32_t SignedLanes __attribute__((vector_size(sizeof(Lanes))));
    return lanes_load(set_table_time(table, set + first)) |
           (Lanes)((SignedLanes)(lane_numbers() + first + 1) > (int32_t)table->ways);
}

// Puts the key in the oldest way of its set, and returns that. The caller must then use the way.
ALWAYS_INLINE size_t set_table_replace(const SetTable *table, SetWidth width, SetKey key) {
    const unsigned searched = width == ANY_WIDTH ? table->ways : width;
    Lanes oldest = times_of_ways(table, key.set, 0), ways = lane_numbers();
#pragma GCC unroll 4
    for (unsigned first = LANES; first < searched; first += LANES) {
        const Lanes times = times_of_ways(table, key.set, first);
        ways = lanes_choose((Lanes)(times < oldest), TOP_BIT, lane_numbers() + first, ways);
        oldest = lanes_min(oldest, times);
    }
    const size_t way = key.set + ways[__builtin_ctz(lanes_equal(oldest, lanes_least(oldest)))];
    table->words[way] = (uint32_t)key.tag;
    if (table->high_words) table->high_words[way] = (uint32_t)(key.tag >> 32);
    return way;
}
