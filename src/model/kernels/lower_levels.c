// The second-level cache and TLB and the last-level cache, which see only the first level's misses.
// Each level is a loop of its own over the misses that reach it, with no branch on the outcome.
#include "model/core_state.h"
#include "model/kernels/vectors.h"

enum { LOOK_AHEAD = 8, UNUSUAL = MISS_ONLY_COUNTS | MISS_SAME_ACCESS | MISS_SECOND_LINE };

// A depth is the number of other ways in its set that were used since a tag last was; or, if it
// was not there, at least this.
enum { ABSENT = 2 * CPU_MAX_WAYS };

// As recency_use_wide(), for a set of at most RECENCY_LANES ways, or for the next so many of a
// larger one. The ways up to the tag's move down, and `newer` takes the first. Returns a depth.
ALWAYS_INLINE uint32_t use_ways(uint32_t *tags, uint32_t way_bits, uint32_t tag, uint32_t newer) {
    Lanes old[RECENCY_LANES / LANES];
    uint32_t hits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < RECENCY_LANES / LANES; i++) {
        old[i] = lanes_load(tags + i * LANES);
        hits |= lanes_equal(old[i], lanes_all(tag)) << i * LANES;
    }
    uint32_t moved = (hits ^ (hits - 1)) & way_bits;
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

static __attribute__((noinline)) uint32_t use_unusual_set(const Recency *table, size_t set,
                                                          uint64_t tag) {
    if (!table->tags) {
        uint32_t depth = recency_use_wide(table, set, tag);
        return depth < table->ways ? depth : ABSENT;
    }
    uint32_t newer = (uint32_t)tag;
    for (uint32_t way = 0; way < table->ways; way += RECENCY_LANES) {
        uint32_t *tags = table->tags + set + way, oldest = tags[RECENCY_LANES - 1];
        uint32_t ways = table->ways - way < RECENCY_LANES ? table->ways - way : RECENCY_LANES;
        uint32_t depth = use_ways(tags, (1U << ways) - 1, (uint32_t)tag, newer);
        if (depth < ABSENT) return way + depth;
        newer = oldest;
    }
    return ABSENT;
}

ALWAYS_INLINE bool is_usual(const Recency *table) {
    return table->tags && table->ways <= RECENCY_LANES;
}

ALWAYS_INLINE uint32_t use(const Recency *table, uint64_t number, bool is_huge_page) {
    size_t set = recency_set(table, number);
    uint64_t tag = recency_tag(table, number, is_huge_page);
    if (UNLIKELY(!is_usual(table))) return use_unusual_set(table, set, tag);
    return use_ways(table->tags + set, (1U << table->ways) - 1, (uint32_t)tag, (uint32_t)tag);
}

static void run_tlb(Core *core, CoreScratch *scratch, const Miss *all, size_t count) {
    const Recency tlb = core->lower.tlb;
    const unsigned page_shift = core->lower.page_shift;
    for (size_t i = 0; i < count; i++) {
        size_t index = scratch->to_tlb[i];
        bool huge = all[index].flags & MISS_HUGE_PAGE;
        unsigned shift = huge ? __builtin_ctz(CPU_HUGE_PAGE_BYTES) : page_shift;
        bool walks = use(&tlb, (all[index].access & ACCESS_ADDRESS_MASK) >> shift, huge) >= ABSENT;
        scratch->outcomes[index] |= (uint8_t)(walks * WALKED);
    }
}

ALWAYS_INLINE void run_cache(const LowerLevels *lower, CoreScratch *scratch, const Miss *all,
                             uint16_t *list, size_t count, bool is_last) {
    const Recency cache = is_last ? lower->llc : lower->l2;
    const uint32_t shift = lower->line_shift, share_ways = lower->share_ways;
    memset(list + count, 0, LOOK_AHEAD * sizeof *list);
    for (size_t i = 0; i < count; i++) {
        if (is_last && cache.tags) {
            MemoryAccess ahead = all[list[i + LOOK_AHEAD]].access;
            __builtin_prefetch(cache.tags +
                               recency_set(&cache, (ahead & ACCESS_ADDRESS_MASK) >> shift));
        }
        uint32_t depth = use(&cache, (all[list[i]].access & ACCESS_ADDRESS_MASK) >> shift, false);
        unsigned outcome = depth < ABSENT ? 0 : is_last ? MISSED_LLC : MISSED_L2;
        if (is_last) outcome |= (depth >= share_ways) * (unsigned)BEYOND_SHARE;
        scratch->outcomes[list[i]] |= (uint8_t)outcome;
    }
}

// Apart from the look-ups, which would else each wait for the address of a store to the list.
static size_t keep_second_level_misses(CoreScratch *scratch, size_t count) {
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t index = scratch->to_last_level[left] = scratch->to_cache[i];
        left += (scratch->outcomes[index] & MISSED_L2) != 0;
    }
    return left;
}

static void find_outcomes(Core *core, CoreScratch *scratch, const Batch *batch) {
    LowerLevels *lower = &core->lower;
    const unsigned with_l1_miss = lower->l2.sets ? 0 : MISSED_L2;
    size_t to_tlb = 0, to_cache = 0, unusual = 0;
    for (size_t i = 0, count = batch->miss_count; i < count; i++) {
        const Miss *miss = &batch->misses[i];
        unsigned kind = miss->access & ACCESS_IS_FETCH ? 2 : (miss->access & ACCESS_IS_STORE) != 0;
        unsigned flags = miss->flags & (MISS_CACHE | MISS_TLB);
        scratch->outcomes[i] =
            (uint8_t)(kind << KIND_SHIFT | flags | (flags & MISS_CACHE) * with_l1_miss);
        scratch->to_tlb[to_tlb] = scratch->to_cache[to_cache] = (uint16_t)i;
        to_tlb += flags / MISS_TLB;
        to_cache += flags & MISS_CACHE;
        if (UNLIKELY(miss->flags & UNUSUAL)) scratch->unusual[unusual++] = (uint16_t)i;
    }
    scratch->unusual_count = (uint32_t)unusual;
    run_tlb(core, scratch, batch->misses, to_tlb);
    if (!lower->l2.sets) {
        run_cache(lower, scratch, batch->misses, scratch->to_cache, to_cache, true);
        return;
    }
    run_cache(lower, scratch, batch->misses, scratch->to_cache, to_cache, false);
    run_cache(lower, scratch, batch->misses, scratch->to_last_level,
              keep_second_level_misses(scratch, to_cache), true);
}

ALWAYS_INLINE AttributedEvent *add_charge(AttributedEvent *charge, const Miss *miss, unsigned event,
                                          uint64_t count, SimCounts *counts) {
    counts->of[event] += count;
    *charge = (AttributedEvent){(uint16_t)(miss->owner >> OWNER_POSITION_SHIFT),
                                (uint8_t)miss->owner, (uint8_t)event, (uint32_t)count};
    return charge + 1;
}

ALWAYS_INLINE AttributedEvent *charge_miss(AttributedEvent *charge, const Miss *miss,
                                           const uint8_t *outcome, SimCounts *counts) {
    if (miss->flags & MISS_ONLY_COUNTS)
        return add_charge(charge, miss, miss->flags >> 8, miss->access, counts);
    uint32_t events = events_of(*outcome);
    if (miss->flags & MISS_SAME_ACCESS) events &= ~events_of(outcome[-1]);
    if (miss->flags & MISS_SECOND_LINE)
        events |= (miss->access & ACCESS_IS_STORE ? 0 : 1U << SIM_LOADS) |
                  (miss->access & (ACCESS_IS_STORE | ACCESS_IS_MODIFY) ? 1U << SIM_STORES : 0);
    for (; events; events &= events - 1)
        charge = add_charge(charge, miss, (unsigned)__builtin_ctz(events), 1, counts);
    return charge;
}

// Adds the events of all outcomes, a vector at a time.
static void count_outcomes(uint8_t *outcomes, size_t count, SimCounts *counts) {
    enum { VECTOR_BYTES = sizeof(Lanes), PART_BYTES = 63 * VECTOR_BYTES, ONES = 0x01010101 };
    memset(outcomes + count, 0, VECTOR_BYTES);
    for (size_t first = 0; first < count; first += PART_BYTES) {
        size_t end = first + PART_BYTES < count ? first + PART_BYTES : count;
#pragma GCC unroll 5
        for (unsigned bit = 0; bit < MISS_BITS; bit++) {
            Lanes all = {0}, stores = {0}, fetches = {0}; // a sum in each byte
            for (size_t i = first; i < end; i += VECTOR_BYTES) {
                Lanes bytes = lanes_load((const uint32_t *)(outcomes + i)),
                      has = bytes >> bit & ONES;
                all += has;
                stores += has & bytes >> KIND_SHIFT;
                fetches += has & bytes >> (KIND_SHIFT + 1);
            }
            const Lanes sums[] = {all - stores - fetches, stores, fetches};
            for (unsigned kind = 0; kind < 3; kind++)
                counts->of[(unsigned)__builtin_ctz(events_of(1U << bit)) + kind] +=
                    lanes_sum(sums[kind] * ONES >> 24);
        }
    }
}

// What charge_miss() would write for the usual misses, with no branch on their outcomes. Only the
// outcomes in `wanted`, a constant, are charged.
ALWAYS_INLINE AttributedEvent *charge_usual_misses(AttributedEvent *charge,
                                                   const CoreScratch *scratch, const Batch *batch,
                                                   unsigned wanted) {
    for (size_t i = 0, count = batch->miss_count; i < count; i++) {
        const Miss *miss = &batch->misses[i];
        unsigned outcome = miss->flags & UNUSUAL ? 0 : scratch->outcomes[i];
        AttributedEvent own = {(uint16_t)(miss->owner >> OWNER_POSITION_SHIFT),
                               (uint8_t)miss->owner, (uint8_t)(outcome >> KIND_SHIFT), 1};
#pragma GCC unroll 5
        for (unsigned bit = 0; bit < MISS_BITS; bit++) {
            if (!(wanted >> bit & 1)) continue;
            *charge = own;
            charge->event = (uint8_t)(own.event + __builtin_ctz(events_of(1U << bit)));
            charge += outcome >> bit & 1;
        }
    }
    return charge;
}

void KERNEL(run_lower_levels)(Core *core, CoreScratch *scratch, const Batch *batch,
                              SimCounts *counts) {
    scratch->memory_charge_count = scratch->unusual_count = 0;
    if (!batch->miss_count) return;
    find_outcomes(core, scratch, batch);
    count_outcomes(scratch->outcomes, batch->miss_count, counts);
    AttributedEvent *charge = scratch->charges;
    if (core->settings.wants_only_cache_misses)
        charge = charge_usual_misses(charge, scratch, batch, MISSED_L1 | MISSED_LLC);
    else if (core->settings.wants_batch_results)
        charge = charge_usual_misses(charge, scratch, batch, ~0U);
    for (size_t i = 0; i < scratch->unusual_count; i++) {
        const uint8_t *outcome = &scratch->outcomes[scratch->unusual[i]];
        for (uint32_t events = events_of(*outcome); events; events &= events - 1)
            counts->of[__builtin_ctz(events)]--;
        charge = charge_miss(charge, &batch->misses[scratch->unusual[i]], outcome, counts);
    }
    scratch->memory_charge_count = (uint32_t)(charge - scratch->charges);
}
