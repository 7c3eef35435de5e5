// What the first level does for a touch that has no short cut.
#include "model/core_state.h"
#include "model/kernels/vectors.h"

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

// A way that still has its old tag. Every search comes before any change, since a load that follows
// a store to a computed address may have to wait for that address.
typedef struct {
    uint32_t way;
    uint32_t flags; // MissFlags
} Found;

ALWAYS_INLINE uint64_t line_tag(const FirstLevel *first, uint64_t address) {
    return address | first->line_mask;
}

ALWAYS_INLINE Found find_line(const FirstLevel *first, int side, uint64_t address) {
    const Lru *cache = &first->caches[side];
    size_t set = lru_set(cache, address >> first->line_shift);
    uint32_t key = lru_search(cache, set, line_tag(first, address));
    return (Found){first->cache_starts[side] + (uint32_t)set + (key & cache->way_mask),
                   key / LRU_MISS * MISS_CACHE & first->has_caches * MISS_CACHE};
}

ALWAYS_INLINE PageHint *page_hint(const FirstLevel *first, int side, uint64_t address) {
    return &first->page_hints[side][(address >> first->page_shift) % PAGE_HINTS];
}

enum { HUGE_SHIFT = __builtin_ctz(CPU_HUGE_PAGE_BYTES) };

ALWAYS_INLINE uint64_t page_mask(const FirstLevel *first, bool is_huge) {
    return is_huge ? (CPU_HUGE_PAGE_BYTES - 1) | HUGE_PAGE_TAG
                   : (UINT64_C(1) << first->page_shift) - 1;
}

static __attribute__((noinline)) Found search_page(FirstLevel *first, int side, uint64_t address) {
    const Lru *tlb = &first->tlbs[side];
    bool huge = first->page_shift < HUGE_SHIFT && is_in_huge_page(first, address);
    size_t set = lru_set(tlb, address >> (huge ? HUGE_SHIFT : first->page_shift));
    uint32_t key = lru_search(tlb, set, address | page_mask(first, huge));
    uint32_t way = first->tlb_starts[side] + (uint32_t)set + (key & tlb->way_mask);
    if (key & LRU_MISS) return (Found){way, MISS_TLB | (huge ? MISS_HUGE_PAGE : 0U)};
    page_hint(first, side, address)->way = way;
    return (Found){way, 0};
}

// Sorts by counting, for each way, those that are newer.
static __attribute__((noinline)) void queue_victims(VictimQueue *queue, const Lru *tlb) {
    typedef int32_t Signed __attribute__((vector_size(sizeof(Lanes))));
    enum { AT_ONCE = 4 };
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
                newer[i] -= (Signed)(lanes_load(keys + way + i * LANES) - keys[other]) >> 31;
        memcpy(ranks + way, newer, sizeof newer);
    }
#pragma GCC unroll 4
    for (size_t way = 0; way < ways; way++) queue->keys[ranks[way]] = keys[way];
}

// Returns the way within the TLB.
ALWAYS_INLINE uint32_t oldest_page(FirstLevel *first, int side, uint64_t address) {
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

ALWAYS_INLINE Found find_page(FirstLevel *first, int side, uint64_t address) {
    PageHint hint = *page_hint(first, side, address);
    if (!hint.page_count && !first->huge_range_count)
        return (Found){first->tlb_starts[side] + oldest_page(first, side, address), MISS_TLB};
    if (UNLIKELY((address | first->page_masks[hint.way]) != first->tags[hint.way]))
        return search_page(first, side, address);
    return (Found){hint.way, 0};
}

ALWAYS_INLINE void bring_page_in(FirstLevel *first, int side, uint64_t address, Found page) {
    bool huge = page.flags & MISS_HUGE_PAGE;
    PageHint *hint = page_hint(first, side, address);
    hint->page_count += !huge;
    uint64_t old_tag = first->tags[page.way], mask = page_mask(first, huge);
    hint->way = page.way;
    first->tags[page.way] = address | mask;
    first->page_masks[page.way] = mask;
    page_hint(first, side, old_tag)->page_count -= old_tag - 1 < HUGE_PAGE_TAG;
}

ALWAYS_INLINE uint32_t tick(FirstLevel *first) {
    first->now += first->step;
    return first->now - first->step;
}

ALWAYS_INLINE void pass_on(FirstLevel *first, MemoryAccess touch, uint32_t owner, unsigned flags) {
    Batch *batch = first->batch;
    uint32_t count = batch->miss_count;
    batch->misses[count] = (Miss){touch, owner, flags};
    batch->miss_count = count + (flags != 0);
}

// Returns MissFlags.
ALWAYS_INLINE unsigned use_data_line(FirstLevel *first, uint64_t address) {
    Found line = find_line(first, SIDE_DATA, address);
    Found page = first->has_tlbs ? find_page(first, SIDE_DATA, address) : (Found){NO_WAY};
    Siblings *siblings = first->siblings, old = siblings[line.way];
    unindex_line(first, line.way);
    siblings[old.next].previous = old.previous;
    siblings[old.previous].next = old.next;
    uint16_t next = siblings[page.way].next;
    if (page.flags) {
        bring_page_in(first, SIDE_DATA, address, page);
        unindex_ring(first, page.way, next);
        next = (uint16_t)page.way;
    }
    siblings[line.way] = (Siblings){next, (uint16_t)page.way};
    siblings[next].previous = siblings[page.way].next = (uint16_t)line.way;
    first->tags[line.way] = line_tag(first, address);
    first->times[line.way] = first->times[page.way] = tick(first);
    size_t index = line_index(first, address);
    first->line_starts[index] = address & ~first->line_mask;
    first->indexed_ways[index] = (IndexedWays){(uint16_t)line.way, (uint16_t)page.way};
    return line.flags | page.flags;
}

ALWAYS_INLINE bool hits_index(FirstLevel *first, uint64_t address, uint64_t slack_bytes) {
    size_t index = line_index(first, address);
    if (address - first->line_starts[index] > slack_bytes) return false;
    IndexedWays ways = first->indexed_ways[index];
    first->times[ways.line] = first->times[ways.page] = tick(first);
    return true;
}

static __attribute__((noinline)) void take_two_lines(FirstLevel *first, MemoryAccess touch,
                                                     uint32_t owner) {
    const uint64_t line_bytes = UINT64_C(1) << first->line_shift;
    unsigned flags = 0;
    for (int second = 0; second < 2; second++, touch += line_bytes) {
        uint64_t address = touch & ACCESS_ADDRESS_MASK;
        unsigned before = flags;
        flags = hits_index(first, address, line_bytes - 1) ? 0 : use_data_line(first, address);
        if (second && first->counts_second_lines)
            flags |= MISS_SECOND_LINE;
        else if (before && flags)
            flags |= MISS_SAME_ACCESS;
        pass_on(first, touch, owner, flags);
    }
}

static __attribute__((noinline)) void take_one_line(FirstLevel *first, MemoryAccess touch,
                                                    uint32_t owner) {
    pass_on(first, touch, owner, use_data_line(first, touch & ACCESS_ADDRESS_MASK));
}

void KERNEL(take_data)(FirstLevel *first, MemoryAccess touch, uint32_t owner, uint32_t cell) {
    (void)cell;
    uint64_t address = touch & ACCESS_ADDRESS_MASK, slack_bytes = touch >> ACCESS_SLACK_SHIFT;
    if (UNLIKELY(data_access_is_damaged(touch))) first->damaged = true;
    if (hits_index(first, address, slack_bytes)) return;
    if (UNLIKELY((address & first->line_mask) > slack_bytes))
        take_two_lines(first, touch, owner);
    else
        take_one_line(first, touch, owner);
}

ALWAYS_INLINE void use_code_way(FirstLevel *first, Found found, MemoryAccess touch, uint32_t owner,
                                uint32_t cell) {
    // A hit with no cell of its own leaves the way's cell as it is.
    if (cell || found.flags) {
        first->cells[first->cell_of[found.way]] = NO_WAY;
        first->cells[cell] = found.way;
        first->cell_of[found.way] = cell;
    }
    first->times[found.way] = tick(first);
    pass_on(first, touch, owner, found.flags);
}

void KERNEL(take_code_line)(FirstLevel *first, MemoryAccess touch, uint32_t owner, uint32_t cell) {
    Found line = find_line(first, SIDE_CODE, touch & ACCESS_ADDRESS_MASK);
    first->tags[line.way] = line_tag(first, touch & ACCESS_ADDRESS_MASK);
    use_code_way(first, line, touch, owner, cell);
}

void KERNEL(take_code_page)(FirstLevel *first, MemoryAccess touch, uint32_t owner, uint32_t cell) {
    Found page = find_page(first, SIDE_CODE, touch & ACCESS_ADDRESS_MASK);
    if (page.flags) bring_page_in(first, SIDE_CODE, touch & ACCESS_ADDRESS_MASK, page);
    use_code_way(first, page, touch, owner, cell);
}

// The kernels for a simple cache take only plain misses, and leave all else to those above.
enum { SIMPLE_LINE_MASK = (1 << SIMPLE_LINE_SHIFT) - 1 };

// The way to replace, or NO_WAY if the line is there.
ALWAYS_INLINE size_t simple_victim(const FirstLevel *first, int side, uint64_t address) {
    Lru cache = first->caches[side];
    cache.ways = SIMPLE_WAYS;
    cache.way_mask = SIMPLE_WAYS - 1;
    cache.sets_are_power_of_two = true;
    size_t set = lru_set(&cache, address >> SIMPLE_LINE_SHIFT);
    if (UNLIKELY(eight_ways_hold(cache.tags + set, address | SIMPLE_LINE_MASK))) return NO_WAY;
    return first->cache_starts[side] + set + lru_oldest(&cache, set);
}

// With no TLBs, nothing reads the siblings.
void KERNEL(take_simple_data)(FirstLevel *first, MemoryAccess touch, uint32_t owner,
                              uint32_t cell) {
    uint64_t address = touch & ACCESS_ADDRESS_MASK;
    size_t way = simple_victim(first, SIDE_DATA, address);
    if (UNLIKELY(way == NO_WAY || (address & SIMPLE_LINE_MASK) > touch >> ACCESS_SLACK_SHIFT ||
                 data_access_is_damaged(touch))) {
        KERNEL(take_data)(first, touch, owner, cell);
        return;
    }
    size_t index = (address >> SIMPLE_LINE_SHIFT) % LINE_INDEX_ENTRIES;
    size_t old_index = (first->tags[way] >> SIMPLE_LINE_SHIFT) % LINE_INDEX_ENTRIES;
    pass_on(first, touch, owner, MISS_CACHE);
    first->times[way] = tick(first);
    first->tags[way] = address | SIMPLE_LINE_MASK;
    first->indexed_ways[index] = (IndexedWays){(uint16_t)way, NO_WAY};
    first->line_starts[old_index] = (old_index ^ 1) << SIMPLE_LINE_SHIFT;
    first->line_starts[index] = address & ~(uint64_t)SIMPLE_LINE_MASK;
}

void KERNEL(take_simple_code_line)(FirstLevel *first, MemoryAccess touch, uint32_t owner,
                                   uint32_t cell) {
    size_t way = simple_victim(first, SIDE_CODE, touch & ACCESS_ADDRESS_MASK);
    if (UNLIKELY(way == NO_WAY)) {
        KERNEL(take_code_line)(first, touch, owner, cell);
        return;
    }
    first->tags[way] = (touch & ACCESS_ADDRESS_MASK) | SIMPLE_LINE_MASK;
    use_code_way(first, (Found){(uint32_t)way, MISS_CACHE}, touch, owner, cell);
}
