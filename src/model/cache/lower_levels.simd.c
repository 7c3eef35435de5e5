#include "model/cache/lower_levels.h"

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

// Makes the line or page the most recent of its set, and returns its depth.
ALWAYS_INLINE uint32_t look_up(const Recency *table, uint64_t number, bool is_huge_page) {
    size_t set = recency_set(table, number);
    uint64_t tag = recency_tag(table, number, is_huge_page);
    bool is_usual = table->tags && table->ways <= RECENCY_LANES;
    if (UNLIKELY(!is_usual)) return look_up_in_unusual_set(table, set, tag);
    return look_up_in_ways(table->tags + set, (1U << table->ways) - 1, (uint32_t)tag,
                           (uint32_t)tag);
}

static void run_tlb(const SecondLevel *second, const Miss *misses, const MissList *list,
                    MissOutcomes *outcomes) {
    // Local copies can stay in registers, which a store to an outcome cannot change.
    const Recency tlb = second->tlb;
    const unsigned page_shift = second->page_shift;
    for (size_t i = 0, count = list->count; i < count; i++) {
        size_t index = list->indexes[i];
        bool is_huge = misses[index].flags & MISS_HUGE_PAGE;
        unsigned shift = is_huge ? __builtin_ctz(CPU_HUGE_PAGE_BYTES) : page_shift;
        uint32_t depth = look_up(&tlb, access_address(misses[index].access) >> shift, is_huge);
        outcomes->of[index] |= (uint8_t)((depth >= ABSENT) * MISSED_L2_TLB);
    }
}

ALWAYS_INLINE uint64_t line_of(const Miss *miss, unsigned line_shift) {
    return access_address(miss->access) >> line_shift;
}

static void run_l2(const SecondLevel *second, const Miss *misses, const MissList *list,
                   MissOutcomes *outcomes) {
    const Recency cache = second->cache;
    const unsigned shift = second->line_shift;
    for (size_t i = 0, count = list->count; i < count; i++) {
        size_t index = list->indexes[i];
        uint32_t depth = look_up(&cache, line_of(&misses[index], shift), false);
        outcomes->of[index] |= depth < ABSENT ? 0 : MISSED_L2;
    }
}

// This is not a part of run_l2(), whose look-ups would then each wait to learn the address of the
// store to the list before them.
static void list_l2_misses(const MissList *from, const MissOutcomes *outcomes, MissList *to) {
    size_t listed = 0;
    for (size_t i = 0, count = from->count; i < count; i++) {
        uint16_t index = to->indexes[listed] = from->indexes[i];
        listed += (outcomes->of[index] & MISSED_L2) != 0;
    }
    to->count = listed;
}

// Gives each Miss the outcome of the first level, and lists it for the tables that it goes to. It
// is written to both lists, and kept in those that it belongs to, so that there is no branch.
static void start_outcomes(const Batch *batch, bool has_l2, MissLists *lists,
                           MissOutcomes *outcomes) {
    const unsigned follows_from_l1_miss = has_l2 ? 0 : MISSED_L2;
    size_t to_tlb = 0, to_cache = 0, unusual = 0;
    for (size_t i = 0, count = batch->miss_count; i < count; i++) {
        const Miss *miss = &batch->misses[i];
        unsigned kind = miss->access & ACCESS_IS_FETCH   ? OUTCOME_OF_FETCH
                        : miss->access & ACCESS_IS_STORE ? OUTCOME_OF_STORE
                                                         : OUTCOME_OF_LOAD;
        unsigned missed = miss->flags & (MISS_CACHE | MISS_TLB);
        unsigned cache_misses = missed & MISS_CACHE, tlb_misses = missed / MISS_TLB; // 0 or 1
        outcomes->of[i] =
            (uint8_t)(kind << OUTCOME_KIND_SHIFT | missed | cache_misses * follows_from_l1_miss);
        lists->to_tlb.indexes[to_tlb] = lists->to_cache.indexes[to_cache] = (uint16_t)i;
        to_tlb += tlb_misses;
        to_cache += cache_misses;
        if (UNLIKELY(miss->flags & MISS_UNUSUAL)) outcomes->unusual[unusual++] = (uint16_t)i;
    }
    memset(outcomes->of + batch->miss_count, 0, sizeof(Lanes));
    lists->to_tlb.count = to_tlb;
    lists->to_cache.count = to_cache;
    outcomes->unusual_count = (uint32_t)unusual;
}

MissList *IN_THIS_FORM(second_level_run)(SecondLevel *second, const Batch *batch, MissLists *lists,
                                         MissOutcomes *outcomes) {
    bool has_l2 = second->cache.sets;
    start_outcomes(batch, has_l2, lists, outcomes);
    run_tlb(second, batch->misses, &lists->to_tlb, outcomes);
    if (!has_l2) return &lists->to_cache;
    run_l2(second, batch->misses, &lists->to_cache, outcomes);
    list_l2_misses(&lists->to_cache, outcomes, &lists->to_last_level);
    return &lists->to_last_level;
}

void IN_THIS_FORM(last_level_run)(LastLevel *last, const Batch *batch, MissList *list,
                                  MissOutcomes *outcomes) {
    const Recency cache = last->cache;
    const uint32_t shift = last->line_shift, share_ways = last->share_ways;
    uint16_t *indexes = list->indexes;
    memset(indexes + list->count, 0, LAST_LEVEL_LOOK_AHEAD * sizeof *indexes);
    for (size_t i = 0, count = list->count; i < count; i++) {
        if (cache.tags) {
            const Miss *ahead = &batch->misses[indexes[i + LAST_LEVEL_LOOK_AHEAD]];
            __builtin_prefetch(cache.tags + recency_set(&cache, line_of(ahead, shift)));
        }
        uint32_t depth = look_up(&cache, line_of(&batch->misses[indexes[i]], shift), false);
        unsigned outcome = depth < ABSENT ? 0 : MISSED_LLC;
        outcome |= (depth >= share_ways) * (unsigned)BEYOND_SHARE;
        outcomes->of[indexes[i]] |= (uint8_t)outcome;
    }
}
