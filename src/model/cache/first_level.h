// The first-level caches and TLBs of one core, with exact LRU replacement.
//
// Nearly every access hits, so the simulation's speed is the speed of a hit. Under LRU, all that a
// hit must do is to store the time in its way (lru.h). What would be slow is to find that way, and
// twice: in the cache and in the TLB. So all four tables share one clock and one array of ways, and
// two short cuts lead straight to a way, with no search.
//
// For data there is an *index*, which is direct-mapped by the low bits of the line's number:
//
//     address:  [ ...... | line's number, 15 bits | offset ]
//                                     |
//                    line_starts      v    indexed_ways                times
//                 +----------------+    +------+------+           +------------+
//                 | 0x7f0000001040 |    | line | page |           | data cache | <- line
//                 +----------------+    +------+------+           | data TLB   | <- page
//                                                                 | code cache |
//     if (address - line_start <= slack)                          | code TLB   |
//         times[line] = times[page] = now;                        +------------+
//
// That one unsigned comparison shows that the line is in the cache, that its page is in the TLB,
// and that the access ends within the line. It is right because an entry is in the index only while
// both its line and its page are present. When a line is evicted, its tag tells which entry to
// drop. When a page is evicted, all its lines must go, so each page's way is in a ring with its
// lines' ways.
//
// Page faults are found where a line enters the index, so an entry also shows that its page is
// present. If a write to that page would still fault, as after a fork, the entry is *guarded*: its
// line_start is off by GUARD_LINES. The comparison then fails, and a second one lets only loads by.
//
// For code, addresses are known when a block is compiled, so no comparison is needed. Each line and
// page that compiled code fetches has a *cell*, which holds its way, or NO_WAY once it is evicted.
//
// Neither short cut need be complete: a line that is present may have none. Whoever finds no short
// cut calls a function of first_level_lookup.h, which searches, passes on any miss, and restores
// it.
//
// Under the neutral layout the instruction cache has no sets, in which lines could meet by chance.
// A missing line replaces any other, by lot. LRU would make a loop miss every line as soon as it
// had one too many; this way misses grow evenly with its size, as their mean over real layouts
// does.
#pragma once

#include "model/batch.h"
#include "model/cache/code_layout.h"
#include "model/cache/lru.h"
#include "model/kernel/kernel_share.h"
#include "model/lottery.h"
#include "model/uncore/sharing_map.h"
#include "trace/record.h"

enum { SIDE_DATA, SIDE_CODE, SIDES };

enum {
    // No table uses way 0 or cell 0. Stores to them are harmless, which saves branches.
    NO_WAY = 0,
    NO_CELL = 0,
    // Two present lines that share an entry push each other out, and then hit only after a search.
    // This makes that rare: it is 64 entries for each line of a 32 KiB cache, and twice the lines
    // of the largest that a model may have. Only entries in use take room in the host's cache.
    LINE_INDEX_BITS = 15,
    LINE_INDEX_ENTRIES = 1 << LINE_INDEX_BITS,
    // Non-temporal stores are gathered in this many lines, each of which is written to memory once.
    COMBINING_LINES = 8,
    // About ten for each entry of a usual TLB, so that most absent pages find their hint unused.
    PAGE_HINTS = 1 << 10,
    // With any distance but 0 and 1, a guarded line_start is neither a plain nor an unused one.
    GUARD_LINES = 2,
};

// In the tag of a huge page, which would else equal that of the last small page within it.
#define HUGE_PAGE_TAG (UINT64_C(1) << 62)

typedef struct {
    uint16_t line, page;
} IndexedWays;

// The links of a ring of one data page's way and the ways of its indexed lines.
typedef struct {
    uint16_t next, previous;
} SiblingWays;

// A TLB is often fully associative, and long to search. This saves most searches. There is one for
// all the pages whose numbers have the same low bits.
typedef struct {
    uint32_t way;        // where such a page was last seen, to be checked against the tag there
    uint32_t page_count; // such small pages in the TLB; with none, a look-up is sure to miss
} PageHint;

// The keys of a fully associative TLB's ways, sorted by age at some moment. A way that has not been
// used since is older than all that have. So the oldest whose key is unchanged is the victim, and
// one sort serves many misses. Sorting takes quadratic time, which limits the ways.
enum { MOST_QUEUED_WAYS = 128 };
typedef struct {
    uint32_t left, keys[MOST_QUEUED_WAYS]; // the oldest is the last of those left
    bool is_used;
} VictimQueue;

// Threads that take turns have very short epochs, which a search of the whole cache would dwarf.
enum { FEW_LISTED_LINES = 128 };

// When a core began to use a page, and when it last did, in batches.
typedef struct {
    uint32_t page, first_use, last_use;
} PageHistory;

enum { PAGE_HISTORIES = 512 };

// See shared_lines.h.
typedef struct {
    SharingMap *map; // NULL while the core is alone
    unsigned core;
    Caution caution;
    uint32_t batch_number;
    PageHistory *page_histories; // by the low bits of the page's number
    uint64_t generation;         // of the map, when the whole cache was last searched
    // The index's entries for this epoch's listed lines, unless there are more than a few.
    uint32_t listed_count;
    uint16_t listed[FEW_LISTED_LINES];
    uint64_t *own_store_starts;
    uint64_t new_page; // its number plus 1, until an access says SHARED_PAGE_IS_NEW for it; or 0
} LineSharing;

typedef struct {
    // Compiled code reaches these three with short displacements.
    uint32_t now, step;
    Batch *batch; // takes the misses; see first_level_begin()

    bool has_caches, has_tlbs;
    bool counts_second_lines; // see MISS_SECOND_LINE
    bool damaged;             // it has met an address that no program could have used
    unsigned line_shift, page_shift;
    uint64_t line_mask; // the bits of an offset within a line

    KernelShare kernel;
    LineSharing sharing;

    // Views of the arrays below, and the first way of each there.
    Lru caches[SIDES], tlbs[SIDES];
    uint32_t cache_starts[SIDES], tlb_starts[SIDES];

    // By way. A tag is the last address of a line or a page: any address in it, ORed with its mask.
    uint64_t *tags, *page_masks;
    uint32_t *times, *cell_of;
    SiblingWays *siblings;

    // The index.
    uint64_t *line_starts;
    // What stores compare with. It is `line_starts` itself, unless the core shares memory.
    uint64_t *store_starts;
    IndexedWays *indexed_ways;

    uint32_t *cells;
    uint32_t only_cell; // NO_CELL, while there is no compiled code
    PageHint *page_hints[SIDES];
    AddressRange *huge_ranges;
    size_t huge_range_count;
    VictimQueue victims[SIDES];
    uint64_t combining_tags[COMBINING_LINES]; // a ring
    uint32_t next_combining;
    uint64_t rewind_count; // of the clock

    // For the neutral layout.
    CodeLayout *code_layout; // else NULL
    uint16_t *code_ways; // by line: where in the cache it last was, to be checked against the tag
    Lottery code_victims;
} FirstLevel;

// It simulates the caches and the TLBs as far as `needs` asks for them and the model has them. With
// neither, it has no tables and must get no look-up.
void first_level_init(FirstLevel *first, const CpuModel *model, SimNeeds needs,
                      DisabledSet disabled, Carver *carver);
void first_level_clear(FirstLevel *first);

static inline bool first_level_is_used(const FirstLevel *first) {
    return first->has_caches || first->has_tlbs;
}

// Misses go to this batch from now on. The clock is rewound if it is late, so that it can then tick
// first_level_tick_budget() times.
void first_level_begin(FirstLevel *first, Batch *batch);

// A quarter of what a clock that is just not late has left, so that a caller may count roughly.
static inline uint32_t first_level_tick_budget(const FirstLevel *first) {
    return (LRU_MISS - LRU_LATE) / first->step / 4;
}

// Rising ranges, aligned to huge pages.
void first_level_set_huge_ranges(FirstLevel *first, const AddressRange *ranges, size_t count);

// Takes the lines of these pages out of the index, so that their next use looks for a page fault.
void first_level_forget_pages(FirstLevel *first, PageRange pages);

// Applies the batch's TlbFlushes, from the one with this index on.
void first_level_flush_tlbs(FirstLevel *first, const Batch *batch, uint32_t from);

// An access that may fault. Returns the state of its page afterwards.
unsigned first_level_access_page(FirstLevel *first, uint64_t address, bool writes, uint32_t owner);

// Empties the cells, and replaces them with these, which must all hold NO_WAY, or with none.
void first_level_set_cells(FirstLevel *first, uint32_t *cells);

// ---- The upkeep of the index, which the look-ups share ----

static inline size_t line_index(uint64_t address, unsigned line_shift) {
    return (address >> line_shift) % LINE_INDEX_ENTRIES;
}

// What an unused entry holds: the start of a line that belongs to another entry, so that no address
// which is looked up here lies in it. An entry of zeros is unused too, except for entry 0 and,
// as a guarded one, entry GUARD_LINES.
static inline uint64_t unused_line_start(size_t index, unsigned line_shift) {
    return (index ^ 1) << line_shift;
}

static inline void unindex_entry(FirstLevel *first, size_t index) {
    first->line_starts[index] = first->store_starts[index] =
        unused_line_start(index, first->line_shift);
}

// Takes the line in `way` out of the index. If another line has taken over its entry, that line
// loses its short cut, which is harmless.
static inline void unindex_line(FirstLevel *first, size_t way) {
    unindex_entry(first, line_index(first->tags[way], first->line_shift));
}

static inline SiblingWays ring_of_one(size_t way) {
    return (SiblingWays){(uint16_t)way, (uint16_t)way};
}

// Takes the lines of the page in `page_way` out of the index and out of its ring, starting with the
// ring's first, `line_way`. The page's own links are left to the caller.
static inline void unindex_ring(FirstLevel *first, size_t page_way, size_t line_way) {
    while (line_way != page_way) {
        size_t next = first->siblings[line_way].next;
        unindex_line(first, line_way);
        first->siblings[line_way] = ring_of_one(line_way);
        line_way = next;
    }
}
