// The first-level caches and TLBs of one core, with exact LRU replacement.
//
// All four tables share one clock and one array of ways. A hit only stores the time in its way, so
// two short cuts lead straight there, with no search:
// - For data, an index by line number. An entry is there only while both its line and its page are.
// - For code, a cell for each line and page that compiled blocks use. It holds the way, or NO_WAY.
// Whoever finds no short cut calls a kernel, which searches, passes on any miss, and mends it.
#pragma once

#include "model/batch.h"
#include "model/lru.h"
#include "trace/record.h"

enum { SIDE_DATA, SIDE_CODE, SIDES };
enum { NO_WAY = 0, NO_CELL = 0, LINE_INDEX_BITS = 15, LINE_INDEX_ENTRIES = 1 << LINE_INDEX_BITS };
enum { PAGE_HINTS = 1 << 10 };

// In the tag of a huge page, which would else equal that of the last small page within it.
#define HUGE_PAGE_TAG (UINT64_C(1) << 62)

typedef struct {
    uint16_t line, page;
} IndexedWays;

// By the low bits of a page's number.
typedef struct {
    uint32_t way;        // where one was last seen, to be checked against the tag there
    uint32_t page_count; // small pages in the TLB; with none, a search need only find the victim
} PageHint;

// A ring of a data page's way and the ways of its lines that are in the index.
typedef struct {
    uint16_t next, previous;
} Siblings;

// The ways of a fully associative TLB as they once were, from the oldest: a time plus a number
// each. The first whose time has not changed is still the oldest of all, which saves a long search.
enum { MOST_QUEUED_WAYS = 128 };
typedef struct {
    uint32_t left, keys[MOST_QUEUED_WAYS]; // taken from the end
    bool is_used;
} VictimQueue;

typedef struct {
    uint32_t now, step;
    Batch *batch; // takes the misses
    bool has_caches, has_tlbs, counts_second_lines;
    bool damaged;
    unsigned line_shift, page_shift;
    uint64_t line_mask; // of an offset within it
    Lru caches[SIDES], tlbs[SIDES];
    uint32_t cache_starts[SIDES], tlb_starts[SIDES]; // their first ways

    // By way. A tag is the last address of a line or a page.
    uint64_t *tags, *page_masks;
    uint32_t *times, *cell_of;
    Siblings *siblings;

    // By the low bits of a line's number. An unused entry starts where no line of its number does.
    uint64_t *line_starts;
    IndexedWays *indexed_ways;
    uint32_t *cells;
    PageHint *page_hints[SIDES];

    AddressRange *huge_ranges;
    size_t huge_range_count;
    VictimQueue victims[SIDES];
} FirstLevel;

// Call once to measure and once with memory, as for any Carver.
void first_level_init(FirstLevel *first, const CpuModel *model, bool queues_victims,
                      Carver *carver);
void first_level_clear(FirstLevel *first);

// Afterwards the clock can take first_level_touch_budget() touches.
void first_level_rewind_if_late(FirstLevel *first);

static inline uint32_t first_level_touch_budget(const FirstLevel *first) {
    return (LRU_MISS - LRU_LATE) / first->step / 4;
}

void first_level_set_huge_ranges(FirstLevel *first, const AddressRange *ranges, size_t count);
// Replaces the cells, which all hold NO_WAY.
void first_level_set_cells(FirstLevel *first, uint32_t *cells);

// Most first-level caches have this shape, for which compiled blocks call kernels of their own.
// The one for data also needs there to be no TLBs.
enum { SIMPLE_WAYS = 8, SIMPLE_LINE_SHIFT = 6 };
static inline bool first_level_is_simple(const FirstLevel *first, int side) {
    const Lru *cache = &first->caches[side];
    return first->has_caches && first->line_shift == SIMPLE_LINE_SHIFT &&
           cache->ways == SIMPLE_WAYS && cache->sets_are_power_of_two &&
           (side == SIDE_CODE || !first->has_tlbs);
}

// The kernels. `cell` is for code only, and may be NO_CELL.
typedef void TakeTouch(FirstLevel *first, MemoryAccess touch, uint32_t owner, uint32_t cell);

static inline size_t line_index(const FirstLevel *first, uint64_t address) {
    return (address >> first->line_shift) % LINE_INDEX_ENTRIES;
}

// Takes the line in `way` out of the index. Its entry may have been taken over by another line,
// which then has to be found again.
static inline void unindex_line(FirstLevel *first, size_t way) {
    size_t index = line_index(first, first->tags[way]);
    first->line_starts[index] = (index ^ 1) << first->line_shift;
}

// Takes a page's lines out of the index and out of its ring, from `way`, which is the first. The
// page's own links are left to the caller.
static inline void unindex_ring(FirstLevel *first, size_t page, size_t way) {
    while (way != page) {
        size_t next = first->siblings[way].next;
        unindex_line(first, way);
        first->siblings[way] = (Siblings){(uint16_t)way, (uint16_t)way};
        way = next;
    }
}
