// Each look-up does all its searches before it changes anything, since a load that follows a store
// to a computed address may have to wait for that address.
#include "model/cache/first_level_lookup.h"

#include "base/slow_assert.h"
#include "model/cache/lru_search.h"
#include "model/cache/shared_lines.h"
#include "trace/definition.h"

static bool is_in_huge_page(const FirstLevel *first, uint64_t address) {
    size_t low = 0, high = first->huge_range_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (first->huge_ranges[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < first->huge_range_count && first->huge_ranges[low].start <= address;
}

// The way that holds a line or page; or, with flags, the way that it will replace.
typedef struct {
    uint32_t way;
    uint32_t flags; // MissFlags
} FoundWay;

ALWAYS_INLINE uint64_t line_tag(const FirstLevel *first, uint64_t address) {
    return address | first->line_mask;
}

ALWAYS_INLINE FoundWay find_line(const FirstLevel *first, int side, uint64_t address) {
    const Lru *cache = &first->caches[side];
    size_t set = lru_set(cache, address >> first->line_shift);
    uint32_t key = lru_search(cache, set, line_tag(first, address));
    uint32_t way = first->cache_starts[side] + (uint32_t)set + (key & cache->way_mask);
    // Where only the TLBs are wanted, the data cache still runs, for the index, but reports
    // nothing.
    uint32_t missed = key / LRU_MISS & first->has_caches;
    return (FoundWay){way, missed * MISS_CACHE};
}

ALWAYS_INLINE PageHint *page_hint(const FirstLevel *first, int side, uint64_t address) {
    return &first->page_hints[side][(address >> first->page_shift) % PAGE_HINTS];
}

enum { HUGE_SHIFT = __builtin_ctz(CPU_HUGE_PAGE_BYTES) };

ALWAYS_INLINE uint64_t page_mask(const FirstLevel *first, bool is_huge) {
    return is_huge ? (CPU_HUGE_PAGE_BYTES - 1) | HUGE_PAGE_TAG
                   : (UINT64_C(1) << first->page_shift) - 1;
}

NEVER_INLINE FoundWay search_page(FirstLevel *first, int side, uint64_t address, bool is_huge) {
    const Lru *tlb = &first->tlbs[side];
    bool huge = first->page_shift < HUGE_SHIFT && (is_huge || is_in_huge_page(first, address));
    size_t set = lru_set(tlb, address >> (huge ? HUGE_SHIFT : first->page_shift));
    uint32_t key = lru_search(tlb, set, address | page_mask(first, huge));
    uint32_t way = first->tlb_starts[side] + (uint32_t)set + (key & tlb->way_mask);
    if (key & LRU_MISS) return (FoundWay){way, MISS_TLB | (huge ? MISS_HUGE_PAGE : 0U)};
    page_hint(first, side, address)->way = way;
    return (FoundWay){way, 0};
}

// Sorts the keys with no branch: a way's rank is the number of ways that are newer.
NEVER_INLINE void queue_victims(VictimQueue *queue, const Lru *tlb) {
    typedef int32_t Signed __attribute__((vector_size(sizeof(Lanes))));
    enum { AT_ONCE = 4 }; // vectors of ranks, which stay in registers
    uint32_t keys[MOST_QUEUED_WAYS] = {0}, ranks[MOST_QUEUED_WAYS];
    const size_t ways = queue->left = tlb->ways;
    for (size_t way = 0; way < ways; way += LANES)
        lanes_store(keys + way, lanes_load(tlb->times + way) | lanes_load(tlb->way_keys + way));
    for (size_t way = 0; way < ways; way += (size_t)AT_ONCE * LANES) {
        Signed newer[AT_ONCE] = {0};
#pragma GCC unroll 4
        for (size_t other = 0; other < ways; other++)
#pragma GCC unroll 4
            for (size_t i = 0; i < AT_ONCE; i++)
                newer[i] -= (Signed)lanes_load(keys + way + i * LANES) < (int32_t)keys[other];
        memcpy(ranks + way, newer, sizeof newer);
    }
#pragma GCC unroll 4
    for (size_t way = 0; way < ways; way++) queue->keys[ranks[way]] = keys[way];
}

// The victim for a small page, counted from the TLB's first way.
ALWAYS_INLINE uint32_t victim_page(FirstLevel *first, int side, uint64_t address) {
    const Lru *tlb = &first->tlbs[side];
    VictimQueue *queue = &first->victims[side];
    if (!queue->is_used) {
        size_t set = lru_set(tlb, address >> first->page_shift);
        return (uint32_t)set + lru_oldest(tlb, set);
    }
    for (;;) {
        if (UNLIKELY(!queue->left)) queue_victims(queue, tlb);
        uint32_t key = queue->keys[--queue->left], way = key & tlb->way_mask;
        if (tlb->times[way] + way == key) return way;
    }
}

// `is_huge` tells that the kernel has made the page huge, which it may do without being asked.
ALWAYS_INLINE FoundWay find_page(FirstLevel *first, int side, uint64_t address, bool is_huge) {
    PageHint hint = *page_hint(first, side, address);
    bool is_surely_absent = !hint.page_count && !first->huge_range_count && !is_huge;
    if (is_surely_absent)
        return (FoundWay){first->tlb_starts[side] + victim_page(first, side, address), MISS_TLB};
    // A prefetch may have brought in a small page's entry before a fault made the page huge.
    bool is_outgrown = is_huge && !(first->tags[hint.way] & HUGE_PAGE_TAG);
    if (UNLIKELY((address | first->page_masks[hint.way]) != first->tags[hint.way] || is_outgrown))
        return search_page(first, side, address, is_huge);
    return (FoundWay){hint.way, 0};
}

ALWAYS_INLINE void bring_page_in(FirstLevel *first, int side, uint64_t address, FoundWay page) {
    bool huge = page.flags & MISS_HUGE_PAGE;
    PageHint *hint = page_hint(first, side, address);
    hint->page_count += !huge;
    uint64_t old_tag = first->tags[page.way], mask = page_mask(first, huge);
    hint->way = page.way;
    first->tags[page.way] = address | mask;
    first->page_masks[page.way] = mask;
    // One comparison leaves out both a huge page and an empty way, whose tag of 0 wraps round.
    bool evicts_small_page = old_tag - 1 < HUGE_PAGE_TAG;
    slow_assert(page_hint(first, side, old_tag)->page_count >= evicts_small_page);
    page_hint(first, side, old_tag)->page_count -= evicts_small_page;
}

// Returns the time of this use.
ALWAYS_INLINE uint32_t tick(FirstLevel *first) {
    slow_assert(first->now < LRU_MISS);
    first->now += first->step;
    return first->now - first->step;
}

// The Miss is written in any case, and kept only if it has a flag.
ALWAYS_INLINE void pass_on(FirstLevel *first, MemoryAccess access, uint32_t owner, unsigned flags) {
    Batch *batch = first->batch;
    uint32_t count = batch->miss_count;
    slow_assert(count < BATCH_MAX_MISSES);
    batch->misses[count] = (Miss){access, owner, flags};
    batch->miss_count = count + (flags != 0);
}

ALWAYS_INLINE unsigned page_state(const FirstLevel *first, uint64_t address) {
    const PageTable *pages = first->kernel.pages;
    return pages ? page_table_get(pages, address >> KERNEL_PAGE_SHIFT) : PAGE_SETTLED;
}

ALWAYS_INLINE bool is_write(MemoryAccess access) {
    return access & (ACCESS_IS_STORE | ACCESS_IS_MODIFY);
}

ALWAYS_INLINE uint64_t guard_bytes(const FirstLevel *first) {
    return (uint64_t)GUARD_LINES << first->line_shift;
}

// Takes any page fault, and returns the page's state afterwards.
ALWAYS_INLINE unsigned access_page(FirstLevel *first, MemoryAccess access, uint32_t owner) {
    const uint64_t address = access_address(access);
    const unsigned state = page_state(first, address);
    if (UNLIKELY(!page_state_is_quiet(state)))
        return first_level_access_page(first, address, is_write(access), owner);
    return state;
}

// Takes whatever is in a data line's way out of the index and out of its page's ring.
ALWAYS_INLINE void unlink_line(FirstLevel *first, size_t way) {
    SiblingWays *siblings = first->siblings, old = siblings[way];
    unindex_line(first, way);
    siblings[old.next].previous = old.previous;
    siblings[old.previous].next = old.next;
}

// Looks up one line and its page, which has this state, and puts the line in the index. Returns
// MissFlags.
ALWAYS_INLINE unsigned fill_data_line(FirstLevel *first, uint64_t address, unsigned state) {
    FoundWay line = find_line(first, SIDE_DATA, address);
    FoundWay page = first->has_tlbs ? find_page(first, SIDE_DATA, address, state & PAGE_HUGE)
                                    : (FoundWay){NO_WAY};

    unlink_line(first, line.way);

    // The line joins its own page's ring, which is emptied first if the page replaces another.
    SiblingWays *siblings = first->siblings;
    uint16_t next = siblings[page.way].next;
    if (page.flags) {
        bring_page_in(first, SIDE_DATA, address, page);
        unindex_ring(first, page.way, next);
        next = (uint16_t)page.way;
    }
    siblings[line.way] = (SiblingWays){next, (uint16_t)page.way};
    siblings[next].previous = siblings[page.way].next = (uint16_t)line.way;

    first->tags[line.way] = line_tag(first, address);
    first->times[line.way] = first->times[page.way] = tick(first);
    size_t index = line_index(address, first->line_shift);
    first->line_starts[index] = address & ~first->line_mask;
    if (UNLIKELY(!(state & PAGE_SETTLED))) first->line_starts[index] -= guard_bytes(first);
    first->indexed_ways[index] = (IndexedWays){(uint16_t)line.way, (uint16_t)page.way};
    return line.flags | page.flags;
}

ALWAYS_INLINE unsigned use_data_line(FirstLevel *first, MemoryAccess access, uint32_t owner) {
    return fill_data_line(first, access_address(access), access_page(first, access, owner));
}

ALWAYS_INLINE bool ways_hold(const FirstLevel *first, IndexedWays ways, uint64_t address) {
    return first->tags[ways.line] == line_tag(first, address) &&
           (!first->has_tlbs || first->tags[ways.page] == (address | first->page_masks[ways.page]));
}

// The short cut, as compiled code takes it too.
ALWAYS_INLINE bool hits_index(FirstLevel *first, uint64_t address, uint64_t slack_bytes,
                              bool writes) {
    size_t index = line_index(address, first->line_shift);
    if (address - (writes ? first->store_starts : first->line_starts)[index] > slack_bytes)
        return false;
    IndexedWays ways = first->indexed_ways[index];
    // Only a damaged trace gives more slack than a line has, and then any count will do.
    slow_assert(slack_bytes > first->line_mask || ways_hold(first, ways, address));
    first->times[ways.line] = first->times[ways.page] = tick(first);
    return true;
}

// Once the page has been written, a full look-up is better, since it takes the guard away.
ALWAYS_INLINE bool hits_guarded_entry(FirstLevel *first, MemoryAccess access) {
    uint64_t address = access_address(access);
    size_t index = line_index(address, first->line_shift);
    uint64_t offset = address - guard_bytes(first) - first->line_starts[index];
    if (offset > access_slack_bytes(access) || is_write(access) ||
        (page_state(first, address) & PAGE_SETTLED))
        return false;
    IndexedWays ways = first->indexed_ways[index];
    first->times[ways.line] = first->times[ways.page] = tick(first);
    return true;
}

// The bytes of an access across two lines that lie in one of them. For the second, a line's size
// has been added to `access`.
ALWAYS_INLINE MemoryAccess part_in_line(const FirstLevel *first, MemoryAccess access, bool second) {
    const uint64_t offset = access & first->line_mask, slack_bytes = access_slack_bytes(access);
    const uint64_t flags = access & (ACCESS_IS_DATA | ACCESS_IS_STORE | ACCESS_IS_MODIFY);
    const uint64_t address = access_address(access);
    return second ? access_make(address - offset,
                                (unsigned)(first->line_mask + 1 - offset + slack_bytes), flags)
                  : access_make(address, (unsigned)offset, flags);
}

// Most misses of a core that shares memory are in pages of its own, and need no listing. For those,
// this lets stores hit the line that has just been put in the index, and returns true.
ALWAYS_INLINE bool keeps_as_private(FirstLevel *first, uint64_t address) {
    const LineSharing *sharing = &first->sharing;
    if (sharing->caution != DOUBT_NO_PAGES ||
        sharing_map_peek(sharing->map, sharing->core, address) != PAGE_USE_PRIVATE)
        return false;
    const size_t index = line_index(address, first->line_shift);
    first->store_starts[index] = first->line_starts[index];
    return true;
}

NEVER_INLINE void use_two_lines(FirstLevel *first, MemoryAccess access, uint32_t owner) {
    const uint64_t line_bytes = UINT64_C(1) << first->line_shift;
    unsigned flags = 0;
    for (int second = 0; second < 2; second++, access += line_bytes) {
        unsigned first_line_flags = flags;
        flags = 0;
        if (!hits_index(first, access_address(access), line_bytes - 1, is_write(access))) {
            flags = use_data_line(first, access, owner);
            if (first->sharing.map)
                shared_lines_take(first, part_in_line(first, access, second), owner);
        }
        if (second && first->counts_second_lines)
            flags |= MISS_SECOND_LINE;
        else if (first_line_flags && flags)
            flags |= MISS_SAME_ACCESS;
        pass_on(first, access, owner, flags);
    }
}

NEVER_INLINE void use_one_line(FirstLevel *first, MemoryAccess access, uint32_t owner) {
    const unsigned flags = use_data_line(first, access, owner);
    if (UNLIKELY(first->sharing.map)) shared_lines_take(first, access, owner);
    pass_on(first, access, owner, flags);
}

NEVER_INLINE void look_up_data(FirstLevel *first, MemoryAccess access, uint32_t owner,
                               uint32_t cell) {
    (void)cell;
    uint64_t address = access_address(access), slack_bytes = access_slack_bytes(access);
    if (UNLIKELY(data_access_is_damaged(access))) first->damaged = true;
    if (hits_index(first, address, slack_bytes, is_write(access)) ||
        hits_guarded_entry(first, access))
        return;
    if (UNLIKELY((address & first->line_mask) > slack_bytes))
        use_two_lines(first, access, owner);
    else
        use_one_line(first, access, owner);
}

// Looks up a page for an access that brings no line into the cache. Returns MissFlags.
ALWAYS_INLINE unsigned use_data_page(FirstLevel *first, uint64_t address, unsigned state) {
    if (!first->has_tlbs) return 0;
    FoundWay page = find_page(first, SIDE_DATA, address, state & PAGE_HUGE);
    if (page.flags) {
        bring_page_in(first, SIDE_DATA, address, page);
        unindex_ring(first, page.way, first->siblings[page.way].next);
        first->siblings[page.way] = ring_of_one(page.way);
    }
    first->times[page.way] = tick(first);
    return page.flags;
}

static void look_up_prefetch(FirstLevel *first, uint64_t address, uint32_t owner, uint32_t hint) {
    if (address > ACCESS_ADDRESS_MASK || hits_index(first, address, first->line_mask, false))
        return;
    const MemoryAccess access = access_make(address, 0, ACCESS_IS_DATA);
    const unsigned state = page_state(first, address);
    bool leaves_cache_alone =
        hint == HINT_PREFETCH_L2 && find_line(first, SIDE_DATA, address).flags;
    unsigned flags = leaves_cache_alone ? use_data_page(first, address, state) | MISS_CACHE
                                        : fill_data_line(first, address, state);
    // The first real access must not hit in the index if it may fault.
    if (!state || (state & PAGE_WATCHED))
        unindex_entry(first, line_index(address, first->line_shift));
    if (first->sharing.map && (leaves_cache_alone || !keeps_as_private(first, address)))
        shared_lines_take_hint(first, access, owner);
    if (hint == HINT_PREFETCH_NON_TEMPORAL && flags & MISS_CACHE) flags |= MISS_NON_TEMPORAL;
    pass_on(first, access, owner, flags ? flags | MISS_IS_PREFETCH : 0);
}

// Returns whether the line was in the cache. Its way is then the next to be replaced.
ALWAYS_INLINE bool evict_data_line(FirstLevel *first, uint64_t address) {
    const FoundWay line = find_line(first, SIDE_DATA, address);
    if (line.flags) return false;
    unlink_line(first, line.way);
    first->siblings[line.way] = ring_of_one(line.way);
    first->tags[line.way] = first->times[line.way] = 0;
    return true;
}

// Returns whether the line is new among those that are being combined.
ALWAYS_INLINE bool start_combining(FirstLevel *first, uint64_t address) {
    _Static_assert(COMBINING_LINES == 8, "eight_ways_hold() searches them");
    if (eight_ways_hold(first->combining_tags, line_tag(first, address))) return false;
    first->combining_tags[first->next_combining++ % COMBINING_LINES] = line_tag(first, address);
    return true;
}

ALWAYS_INLINE void store_past_caches(FirstLevel *first, MemoryAccess access, uint32_t owner,
                                     unsigned flags) {
    const uint64_t address = access_address(access);
    flags |= use_data_page(first, address, access_page(first, access, owner));
    if (first->has_caches) {
        bool was_cached = evict_data_line(first, address), is_new = start_combining(first, address);
        flags |= was_cached || is_new ? MISS_NON_TEMPORAL : 0;
        if (first->sharing.map) shared_lines_take_hint(first, access & ~first->line_mask, owner);
    }
    pass_on(first, access, owner, flags);
}

static void look_up_non_temporal_store(FirstLevel *first, MemoryAccess access, uint32_t owner,
                                       uint32_t cell) {
    (void)cell;
    if (UNLIKELY(data_access_is_damaged(access))) first->damaged = true;
    store_past_caches(first, access, owner, 0);
    if (UNLIKELY((access & first->line_mask) > access_slack_bytes(access)))
        store_past_caches(first, access + first->line_mask + 1, owner, MISS_SECOND_LINE);
}

ALWAYS_INLINE void use_code_way(FirstLevel *first, FoundWay found, MemoryAccess access,
                                uint32_t owner, uint32_t cell) {
    // The way's old cell is emptied, and the new one takes its place. But a hit that brings no cell
    // leaves the old one, which is still right.
    if (cell || found.flags) {
        first->cells[first->cell_of[found.way]] = NO_WAY;
        first->cells[cell] = found.way;
        first->cell_of[found.way] = cell;
    }
    first->times[found.way] = tick(first);
    pass_on(first, access, owner, found.flags);
}

NEVER_INLINE void look_up_code_line(FirstLevel *first, MemoryAccess access, uint32_t owner,
                                    uint32_t cell) {
    FoundWay line = find_line(first, SIDE_CODE, access_address(access));
    first->tags[line.way] = line_tag(first, access_address(access));
    use_code_way(first, line, access, owner, cell);
}

static void look_up_neutral_code_line(FirstLevel *first, MemoryAccess access, uint32_t owner,
                                      uint32_t cell) {
    const Lru *cache = &first->caches[SIDE_CODE];
    uint64_t address = access_address(access), tag = line_tag(first, address);
    uint16_t *way = &first->code_ways[(address - CODE_LAYOUT_START) >> first->line_shift];
    bool misses = cache->tags[*way] != tag;
    if (misses) *way = (uint16_t)lottery_draw(&first->code_victims, cache->sets * cache->ways);
    cache->tags[*way] = tag;
    FoundWay line = {first->cache_starts[SIDE_CODE] + *way, misses ? MISS_CACHE : 0};
    use_code_way(first, line, access, owner, cell);
}

static void look_up_code_page(FirstLevel *first, MemoryAccess access, uint32_t owner,
                              uint32_t cell) {
    FoundWay page = find_page(first, SIDE_CODE, access_address(access), false);
    if (page.flags) bring_page_in(first, SIDE_CODE, access_address(access), page);
    use_code_way(first, page, access, owner, cell);
}

// The simple look-ups take only plain misses, and leave all else to the general ones above.
enum { SIMPLE_LINE_MASK = (1 << SIMPLE_LINE_SHIFT) - 1 };

// The way to replace, or NO_WAY if the line is there.
ALWAYS_INLINE size_t simple_victim(const FirstLevel *first, int side, uint64_t address) {
    slow_assert(first_level_is_simple(first, side));
    Lru cache = first->caches[side]; // a copy, in which the compiler sees the constants
    cache.ways = SIMPLE_WAYS;
    cache.way_mask = SIMPLE_WAYS - 1;
    cache.sets_are_power_of_two = true;
    size_t set = lru_set(&cache, address >> SIMPLE_LINE_SHIFT);
    if (UNLIKELY(eight_ways_hold(cache.tags + set, address | SIMPLE_LINE_MASK))) return NO_WAY;
    return first->cache_starts[side] + set + lru_oldest(&cache, set);
}

// With no TLBs, no page is ever evicted, so the rings need no upkeep.
static void look_up_simple_data(FirstLevel *first, MemoryAccess access, uint32_t owner,
                                uint32_t cell) {
    uint64_t address = access_address(access);
    size_t way = simple_victim(first, SIDE_DATA, address);
    if (UNLIKELY(way == NO_WAY || (address & SIMPLE_LINE_MASK) > access_slack_bytes(access) ||
                 data_access_is_damaged(access) || first->sharing.map ||
                 !page_state_is_quiet(page_state(first, address)))) {
        look_up_data(first, access, owner, cell);
        return;
    }
    size_t index = line_index(address, SIMPLE_LINE_SHIFT);
    size_t old_index = line_index(first->tags[way], SIMPLE_LINE_SHIFT);
    pass_on(first, access, owner, MISS_CACHE);
    first->times[way] = tick(first);
    first->tags[way] = address | SIMPLE_LINE_MASK;
    first->indexed_ways[index] = (IndexedWays){(uint16_t)way, NO_WAY};
    first->line_starts[old_index] = unused_line_start(old_index, SIMPLE_LINE_SHIFT);
    first->line_starts[index] = address & ~(uint64_t)SIMPLE_LINE_MASK;
}

static void look_up_simple_code_line(FirstLevel *first, MemoryAccess access, uint32_t owner,
                                     uint32_t cell) {
    size_t way = simple_victim(first, SIDE_CODE, access_address(access));
    if (UNLIKELY(way == NO_WAY)) {
        look_up_code_line(first, access, owner, cell);
        return;
    }
    first->tags[way] = access_address(access) | SIMPLE_LINE_MASK;
    use_code_way(first, (FoundWay){(uint32_t)way, MISS_CACHE}, access, owner, cell);
}

// The usual look-ups take an access within one line of a quiet page, and leave all else to the
// general ones. They have the cache's shape as constants, and make no call for a plain miss.

ALWAYS_INLINE bool hits_usual_index(FirstLevel *first, const uint64_t *starts, uint64_t address) {
    const size_t index = line_index(address, SIMPLE_LINE_SHIFT);
    if (starts[index] != (address & ~(uint64_t)SIMPLE_LINE_MASK)) return false;
    const IndexedWays ways = first->indexed_ways[index];
    first->times[ways.line] = first->times[ways.page] = tick(first);
    return true;
}

// Searches the cache, and takes whatever is in the way that it finds out of the index and its ring.
ALWAYS_INLINE FoundWay clear_usual_way(FirstLevel *first, uint64_t address, uint32_t ways) {
    Lru cache = first->caches[SIDE_DATA]; // a copy, in which the compiler sees the constants
    cache.ways = ways;
    const size_t set = ways * ((address >> SIMPLE_LINE_SHIFT) % USUAL_SETS);
    const uint32_t key = lru_search(&cache, set, address | SIMPLE_LINE_MASK);
    const size_t way = first->cache_starts[SIDE_DATA] + set + (key & cache.way_mask);
    const size_t index = line_index(first->tags[way], SIMPLE_LINE_SHIFT);
    SiblingWays *siblings = first->siblings, old = siblings[way];
    first->line_starts[index] = first->store_starts[index] =
        unused_line_start(index, SIMPLE_LINE_SHIFT);
    siblings[old.next].previous = old.previous;
    siblings[old.previous].next = old.next;
    return (FoundWay){(uint32_t)way, key / LRU_MISS * MISS_CACHE};
}

// Puts the line in the cache, the index and its page's ring, whose first line is `next`.
ALWAYS_INLINE void fill_usual_way(FirstLevel *first, uint64_t address, size_t way, size_t page_way,
                                  size_t next) {
    SiblingWays *siblings = first->siblings;
    const size_t index = line_index(address, SIMPLE_LINE_SHIFT);
    siblings[way] = (SiblingWays){(uint16_t)next, (uint16_t)page_way};
    siblings[next].previous = siblings[page_way].next = (uint16_t)way;
    first->tags[way] = address | SIMPLE_LINE_MASK;
    first->times[way] = first->times[page_way] = tick(first);
    first->line_starts[index] = address & ~(uint64_t)SIMPLE_LINE_MASK;
    first->indexed_ways[index] = (IndexedWays){(uint16_t)way, (uint16_t)page_way};
}

// As fill_data_line().
ALWAYS_INLINE unsigned fill_usual_line(FirstLevel *first, uint64_t address, unsigned state,
                                       uint32_t ways) {
    slow_assert(first_level_has_usual_data(first, ways));
    const PageHint hint = first->page_hints[SIDE_DATA][(address >> USUAL_PAGE_SHIFT) % PAGE_HINTS];
    if (first->tags[hint.way] == (address | ((1 << USUAL_PAGE_SHIFT) - 1)) &&
        !(state & PAGE_HUGE)) {
        const FoundWay line = clear_usual_way(first, address, ways);
        fill_usual_way(first, address, line.way, hint.way, first->siblings[hint.way].next);
        return line.flags;
    }
    const FoundWay page = find_page(first, SIDE_DATA, address, state & PAGE_HUGE);
    const FoundWay line = clear_usual_way(first, address, ways);
    size_t next = first->siblings[page.way].next;
    if (page.flags) {
        bring_page_in(first, SIDE_DATA, address, page);
        unindex_ring(first, page.way, next);
        next = page.way;
    }
    fill_usual_way(first, address, line.way, page.way, next);
    return line.flags | page.flags;
}

ALWAYS_INLINE void look_up_usual_data(FirstLevel *first, MemoryAccess access, uint32_t owner,
                                      uint32_t ways) {
    const uint64_t address = access_address(access);
    const unsigned state = page_state(first, address);
    if (UNLIKELY((address & SIMPLE_LINE_MASK) > access_slack_bytes(access) ||
                 data_access_is_damaged(access) || !page_state_is_quiet(state))) {
        look_up_data(first, access, owner, NO_CELL);
        return;
    }
    // If one of a group of accesses misses, the others come here too.
    if (hits_usual_index(first, is_write(access) ? first->store_starts : first->line_starts,
                         address))
        return;
    const unsigned flags = fill_usual_line(first, address, state, ways);
    if (UNLIKELY(first->sharing.map) && !keeps_as_private(first, address))
        shared_lines_take(first, access, owner);
    pass_on(first, access, owner, flags);
}

// Only compiled code calls this, and only for an address that the index does not have.
ALWAYS_INLINE void look_up_usual_prefetch(FirstLevel *first, uint64_t address, uint32_t owner,
                                          uint32_t hint, uint32_t ways) {
    const unsigned state = page_state(first, address & ACCESS_ADDRESS_MASK);
    if (UNLIKELY(address > ACCESS_ADDRESS_MASK || hint != HINT_PREFETCH_L1 ||
                 !page_state_is_quiet(state))) {
        look_up_prefetch(first, address, owner, hint);
        return;
    }
    const MemoryAccess access = access_make(address, 0, ACCESS_IS_DATA);
    const unsigned flags = fill_usual_line(first, address, state, ways);
    if (UNLIKELY(first->sharing.map) && !keeps_as_private(first, address))
        shared_lines_take_hint(first, access, owner);
    pass_on(first, access, owner, flags ? flags | MISS_IS_PREFETCH : 0);
}

#define DEFINE_USUAL_LOOKUPS(ways)                                                                 \
    static void look_up_data_in_##ways(FirstLevel *first, MemoryAccess access, uint32_t owner,     \
                                       uint32_t cell) {                                            \
        (void)cell;                                                                                \
        look_up_usual_data(first, access, owner, ways);                                            \
    }                                                                                              \
    static void look_up_prefetch_in_##ways(FirstLevel *first, uint64_t address, uint32_t owner,    \
                                           uint32_t hint) {                                        \
        look_up_usual_prefetch(first, address, owner, hint, ways);                                 \
    }
DEFINE_USUAL_LOOKUPS(8)
DEFINE_USUAL_LOOKUPS(12)

const FirstLevelLookups IN_THIS_FORM(first_level_lookups) = {
    .data = look_up_data,
    .non_temporal_store = look_up_non_temporal_store,
    .prefetch = look_up_prefetch,
    .code_page = look_up_code_page,
    .code_line = look_up_code_line,
    .simple_data = look_up_simple_data,
    .simple_code_line = look_up_simple_code_line,
    .usual = {{8, look_up_data_in_8, look_up_prefetch_in_8},
              {12, look_up_data_in_12, look_up_prefetch_in_12}},
    .neutral_code_line = look_up_neutral_code_line,
};
