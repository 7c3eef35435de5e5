// Searches one set of an Lru, for NAME.simd.c files. `set` comes from lru_set(). No search changes
// the table. The plain versions here define what each does.
#pragma once

#include "model/cache/lru.h"
#include "model/vectors/lanes.h"

#if defined BUILT_FOR_AVX2 || defined BUILT_FOR_AVX512
#include "model/cache/x86_64/lru_search.h"
#else
// Returns the smallest key. Its low bits are the way that holds `tag`; or, if it has LRU_MISS, the
// way to replace.
ALWAYS_INLINE uint32_t lru_search(const Lru *table, size_t set, uint64_t tag) {
    uint32_t best = UINT32_MAX;
    for (uint32_t way = 0; way < table->ways; way++) {
        uint32_t key =
            table->tags[set + way] == tag ? way : LRU_MISS | table->times[set + way] | way;
        best = key < best ? key : best;
    }
    return best;
}

// The way to replace. No tag is UINT64_MAX.
ALWAYS_INLINE uint32_t lru_oldest(const Lru *table, size_t set) {
    return lru_search(table, set, UINT64_MAX) & table->way_mask;
}

ALWAYS_INLINE bool eight_ways_hold(const uint64_t *tags, uint64_t tag) {
    bool holds = false;
    for (size_t way = 0; way < 8; way++) holds |= tags[way] == tag;
    return holds;
}
#endif
