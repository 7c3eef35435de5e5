// The look-ups of a Recency table, for NAME.simd.c files.
#pragma once

#include "model/cache/recency.h"
#include "model/vectors/lanes.h"

// A look-up returns a *depth*: how many other tags of the set were used since this one last was. If
// the tag was not there, the depth is at least this, which is more than any set has ways.
enum { ABSENT = 2 * CPU_MAX_WAYS };

// Looks a tag up among RECENCY_LANES tags, of which `way_bits` are real ways. The tags before it,
// or all if it is absent, move one way towards the oldest, and `newer` takes the first.
//
//     before   a b c T d        after   newer a b c d
ALWAYS_INLINE uint32_t look_up_in_ways(uint32_t *tags, uint32_t way_bits, uint32_t tag,
                                       uint32_t newer) {
    Lanes old[RECENCY_LANES / LANES];
    uint32_t hits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < RECENCY_LANES / LANES; i++) {
        old[i] = lanes_load(tags + i * LANES);
        hits |= lanes_equal(old[i], lanes_all(tag)) << i * LANES;
    }
    uint32_t up_to_hit = hits ^ (hits - 1), moved = up_to_hit & way_bits;
    Lanes before = lanes_all(newer);
#pragma GCC unroll 4
    for (size_t i = 0; i < RECENCY_LANES / LANES; i++) {
        Lanes rotated = lanes_pick(old[i], lane_numbers() - 1);
        lanes_store(tags + i * LANES,
                    lanes_blend(moved >> i * LANES, lanes_blend(1, before, rotated), old[i]));
        before = rotated;
    }
    return (uint32_t)__builtin_ctz(hits | 1U << RECENCY_LANES) | !hits * (uint32_t)ABSENT;
}

// For wide tags, or for more ways than one step takes.
NEVER_INLINE uint32_t look_up_in_unusual_set(const Recency *table, size_t set, uint64_t tag) {
    if (!table->tags) {
        uint32_t depth = recency_use_wide(table, set, tag);
        return depth < table->ways ? depth : ABSENT;
    }
    uint32_t newer = (uint32_t)tag;
    for (uint32_t way = 0; way < table->ways; way += RECENCY_LANES) {
        uint32_t *tags = table->tags + set + way, oldest = tags[RECENCY_LANES - 1];
        uint32_t ways = table->ways - way < RECENCY_LANES ? table->ways - way : RECENCY_LANES;
        uint32_t depth = look_up_in_ways(tags, (1U << ways) - 1, (uint32_t)tag, newer);
        if (depth < ABSENT) return way + depth;
        newer = oldest;
    }
    return ABSENT;
}

// Makes the line the most recent of its set, and returns its depth.
ALWAYS_INLINE uint32_t recency_look_up(const Recency *table, uint64_t number) {
    size_t set = recency_set(table, number);
    uint64_t tag = recency_tag(table, number);
    bool is_usual = table->tags && table->ways <= RECENCY_LANES;
    if (UNLIKELY(!is_usual)) return look_up_in_unusual_set(table, set, tag);
    return look_up_in_ways(table->tags + set, (1U << table->ways) - 1, (uint32_t)tag,
                           (uint32_t)tag);
}
