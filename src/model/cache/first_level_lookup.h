// The first level's full look-ups, for an access that has no short cut. Each searches, makes the
// access the most recent, adds any miss to the batch, and restores the short cut.
#pragma once

#include "model/cache/first_level.h"

// The batch must have room for two misses. `cell` is for code only, and may be NO_CELL.
typedef void FirstLevelLookup(FirstLevel *first, MemoryAccess access, uint32_t owner,
                              uint32_t cell);

// For compiled code. They are quicker than the general ones where first_level_has_usual_data().
typedef struct {
    unsigned ways;
    FirstLevelLookup *data, *prefetch;
} UsualLookups;

typedef struct {
    FirstLevelLookup *data; // in the cache and the TLB
    FirstLevelLookup *non_temporal_store;
    // This takes a bare address, which may be any number, and an AccessHint in place of the cell.
    FirstLevelLookup *prefetch;
    // A fetch looks up its page only if there are TLBs, and then its line only if there are caches.
    FirstLevelLookup *code_page, *code_line;
    // The same as `data` and `code_line` where first_level_is_simple(), and quicker for a miss.
    FirstLevelLookup *simple_data, *simple_code_line;
    UsualLookups usual[2];
    FirstLevelLookup *neutral_code_line; // in place of `code_line`, under the neutral layout
} FirstLevelLookups;

extern const FirstLevelLookups IN_EACH_FORM(first_level_lookups);

// Most first-level caches have this shape, which the simple look-ups have as constants. The one for
// data also needs there to be no TLBs, as in Cachegrind's model.
enum { SIMPLE_WAYS = 8, SIMPLE_LINE_SHIFT = 6 };

static inline bool first_level_is_simple(const FirstLevel *first, int side) {
    const Lru *cache = &first->caches[side];
    return first->has_caches && first->line_shift == SIMPLE_LINE_SHIFT &&
           cache->ways == SIMPLE_WAYS && cache->sets_are_power_of_two &&
           (side == SIDE_CODE || !first->has_tlbs);
}

// Most processors' first data caches have the simple lines, this many sets, and small pages of this
// size in their TLB.
enum { USUAL_SETS = 64, USUAL_PAGE_SHIFT = 12 };

static inline bool first_level_has_usual_data(const FirstLevel *first, unsigned ways) {
    const Lru *cache = &first->caches[SIDE_DATA];
    return first->has_caches && first->has_tlbs && first->line_shift == SIMPLE_LINE_SHIFT &&
           first->page_shift == USUAL_PAGE_SHIFT && cache->ways == ways &&
           cache->sets == USUAL_SETS;
}
