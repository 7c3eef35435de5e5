#include "model/cache/lower_levels.h"

#include "model/cache/prefetcher_training.h"
#include "model/cache/recency_search.h"

// Takes the list's entries from `from` to before `to`.
static void run_tlb_part(const SecondLevel *second, const Miss *misses, const MissList *list,
                         size_t from, size_t to, MissOutcomes *outcomes) {
    // Local copies can stay in registers, which a store to an outcome cannot change.
    const Recency tlb = second->tlb;
    const unsigned page_shift = second->page_shift;
    for (size_t i = from; i < to; i++) {
        size_t index = list->indexes[i];
        bool is_huge = misses[index].flags & MISS_HUGE_PAGE;
        unsigned shift = is_huge ? __builtin_ctz(CPU_HUGE_PAGE_BYTES) : page_shift;
        uint32_t depth =
            recency_look_up(&tlb, access_address(misses[index].access) >> shift, is_huge);
        outcomes->of[index] |= (uint8_t)((depth >= ABSENT) * MISSED_L2_TLB);
    }
}

static void run_tlb(const SecondLevel *second, const Batch *batch, const MissList *list,
                    MissOutcomes *outcomes) {
    size_t done = 0;
    for (const TlbFlush *flush = batch->flushes; flush < batch->flushes + batch->flush_count;
         flush++) {
        const size_t from = done;
        while (done < list->count && list->indexes[done] < flush->misses_before) done++;
        run_tlb_part(second, batch->misses, list, from, done, outcomes);
        second_level_flush_tlb(second, flush);
    }
    run_tlb_part(second, batch->misses, list, done, list->count, outcomes);
}

ALWAYS_INLINE uint64_t line_of(const Miss *miss, unsigned line_shift) {
    return access_address(miss->access) >> line_shift;
}

// MISSED_LLC and BEYOND_SHARE, as far as they apply.
ALWAYS_INLINE unsigned last_level_outcome(const LastLevel *last, uint32_t depth) {
    return (depth >= last->cache.ways) * (unsigned)MISSED_LLC |
           (depth >= last->share_ways) * (unsigned)BEYOND_SHARE;
}

ALWAYS_INLINE unsigned use_last_level(LastLevel *last, uint64_t line) {
    GMutex *lock = last_level_lock(last, line);
    const uint32_t depth = recency_look_up(&last->cache, line, false);
    last_level_unlock(lock);
    return last_level_outcome(last, depth);
}

// Where a line that missed L2 has come from.
ALWAYS_INLINE PrefetchOutcome source_of(unsigned outcome) {
    _Static_assert(PREFETCHED_FROM_BEYOND_SHARE == PREFETCHED_FROM_LLC + 1 &&
                       PREFETCHED_FROM_MEMORY == PREFETCHED_FROM_LLC + 2,
                   "each flag means a source that is one step further away");
    return PREFETCHED_FROM_LLC + !!(outcome & BEYOND_SHARE) + !!(outcome & MISSED_LLC);
}

// One batch on its way through L2 and the last level.
typedef struct {
    SecondLevel *second;
    LastLevel *last;
    const Batch *batch;
    MissOutcomes *outcomes;
} CachePass;

// Brings a line into L2 for a prefetcher. `how` is 0 or PREFETCHED_BY_STRIDE. Returns whether the
// line had to be fetched.
ALWAYS_INLINE bool prefetch_line(const CachePass *pass, uint64_t line, unsigned how) {
    if (UNLIKELY(line > ACCESS_ADDRESS_MASK >> pass->second->line_shift)) return false;
    const Recency *cache = &pass->second->cache;
    uint64_t *notes = recency_notes(cache, line);
    uint32_t depth = recency_look_up(cache, line, false);
    unsigned note = recency_take_note(cache, notes, depth);
    if (depth >= ABSENT) note = source_of(use_last_level(pass->last, line)) | how;
    *notes |= note;
    return depth >= ABSENT;
}

// Shows a trigger to both prefetchers, and returns how many lines they fetched.
ALWAYS_INLINE unsigned run_prefetchers(const CachePass *pass, const Miss *miss, unsigned note) {
    Prefetchers *prefetchers = &pass->second->prefetchers;
    const unsigned line_shift = pass->second->line_shift;
    const bool is_fetch = miss->access & ACCESS_IS_FETCH;
    if (!prefetchers->follow_code && is_fetch) return 0;
    unsigned fetched = 0;
    StreamRequest request = train_streams(prefetchers, line_of(miss, line_shift));
    for (; request.count; request.count--, request.line += (uint64_t)request.direction)
        fetched += prefetch_line(pass, request.line, 0);

    bool is_in_stream = note && !(note & PREFETCHED_BY_STRIDE);
    if (is_in_stream || is_fetch || miss->flags & MISS_IRREGULAR) return fetched;
    const uint64_t address = access_address(miss->access);
    int64_t stride = train_strides(prefetchers, pass->batch->blocks[owner_position(miss->owner)],
                                   owner_instruction(miss->owner), address);
    if (stride)
        fetched +=
            prefetch_line(pass, (address + (uint64_t)stride) >> line_shift, PREFETCHED_BY_STRIDE);
    return fetched;
}

// For an access that missed L2, if `note` is 0, or else is the first to use a prefetched line.
NEVER_INLINE void take_trigger(const CachePass *pass, size_t index, unsigned note) {
    const Miss *miss = &pass->batch->misses[index];
    MissOutcomes *outcomes = pass->outcomes;
    outcomes->prefetched[index] = (uint8_t)note;
    if (!note)
        outcomes->of[index] |=
            (uint8_t)(MISSED_L2 |
                      use_last_level(pass->last, line_of(miss, pass->second->line_shift)));
    if (!prefetchers_are_on(&pass->second->prefetchers)) return;
    unsigned fetched = run_prefetchers(pass, miss, note);
    outcomes->prefetches[outcomes->prefetch_count] =
        (TriggeredPrefetches){(uint16_t)index, (uint16_t)fetched};
    outcomes->prefetch_count += fetched != 0;
}

// A store takes its line out of both caches, and a prefetch only reads it from where it is.
NEVER_INLINE void take_non_temporal(const CachePass *pass, size_t index) {
    const Miss *miss = &pass->batch->misses[index];
    const Recency *l2 = &pass->second->cache, *llc = &pass->last->cache;
    const uint64_t line = line_of(miss, pass->last->line_shift);
    GMutex *lock = last_level_lock(pass->last, line);
    if (!(miss->flags & MISS_IS_PREFETCH)) {
        if (l2->sets) recency_remove(l2, line, false);
        recency_remove(llc, line, false);
        pass->outcomes->prefetched[index] = PREFETCHED_FROM_MEMORY;
    } else if (!l2->sets || recency_find(l2, line, false) == l2->ways) {
        pass->outcomes->of[index] |=
            (uint8_t)(MISSED_L2 | last_level_outcome(pass->last, recency_find(llc, line, false)));
    }
    last_level_unlock(lock);
}

// The last level is too large for the host's caches. Where many misses reach it, it pays to ask
// early for the set of each, though the others do not need theirs.
ALWAYS_INLINE void look_ahead(const LastLevel *last, const Miss *misses, const MissList *list,
                              size_t position) {
    const Miss *ahead = &misses[list->indexes[position + LAST_LEVEL_LOOK_AHEAD]];
    __builtin_prefetch(last->cache.tags +
                       recency_set(&last->cache, line_of(ahead, last->line_shift)));
}

static void run_l2(const CachePass *pass, const MissList *list) {
    enum { MANY_ONE_IN = 8 };
    const bool looks_ahead = pass->second->misses_often && pass->last->cache.tags;
    size_t missed = 0;
    const Recency cache = pass->second->cache;
    const unsigned shift = pass->second->line_shift;
    const Miss *misses = pass->batch->misses;
    for (size_t i = 0, count = list->count; i < count; i++) {
        size_t index = list->indexes[i];
        if (looks_ahead) look_ahead(pass->last, misses, list, i);
        if (UNLIKELY(misses[index].flags & MISS_NON_TEMPORAL)) {
            take_non_temporal(pass, index);
            continue;
        }
        uint64_t line = line_of(&misses[index], shift);
        uint32_t depth = recency_look_up(&cache, line, false);
        unsigned note = recency_take_note(&cache, recency_notes(&cache, line), depth);
        if (!UNLIKELY(note | (depth & ABSENT))) continue;
        take_trigger(pass, index, note);
        missed += !note;
    }
    pass->second->misses_often = missed * MANY_ONE_IN > list->count;
}

// Where there is no L2, nothing depends on an outcome, so this needs no branch on one.
static void run_last_level_alone(const CachePass *pass, const MissList *list) {
    LastLevel *last = pass->last;
    const Miss *misses = pass->batch->misses;
    MissOutcomes *outcomes = pass->outcomes;
    const uint16_t *indexes = list->indexes;
    for (size_t i = 0, count = list->count; i < count; i++) {
        if (last->cache.tags) look_ahead(last, misses, list, i);
        const Miss *miss = &misses[indexes[i]];
        if (UNLIKELY(miss->flags & MISS_NON_TEMPORAL))
            take_non_temporal(pass, indexes[i]);
        else
            outcomes->of[indexes[i]] |=
                (uint8_t)use_last_level(last, line_of(miss, last->line_shift));
    }
}

// A prefetch instruction goes through the levels as a load does, but what it missed is no event.
static void finish_prefetch_instructions(const MissList *list, MissOutcomes *outcomes) {
    for (size_t i = 0, count = list->count; i < count; i++) {
        const size_t index = list->indexes[i];
        const unsigned outcome = outcomes->of[index];
        const unsigned source = outcome & MISSED_L2 ? source_of(outcome) : NOT_PREFETCHED;
        outcomes->prefetched[index] |= (uint8_t)source;
        outcomes->of[index] = 0;
    }
}

// Gives each Miss the outcome of the first level, and lists it for the tables that it goes to. It
// is written to both lists, and kept in those that it belongs to, so that there is no branch.
static void start_outcomes(const Batch *batch, bool has_l2, MissLists *lists,
                           MissOutcomes *outcomes) {
    const unsigned follows_from_l1_miss = has_l2 ? 0 : MISSED_L2;
    size_t to_tlb = 0, to_cache = 0, unusual = 0, prefetches = 0;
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
        if (UNLIKELY(miss->flags & (MISS_UNUSUAL | MISS_IS_PREFETCH))) {
            outcomes->unusual[unusual] = lists->prefetch_instructions.indexes[prefetches] =
                (uint16_t)i;
            unusual += (miss->flags & MISS_UNUSUAL) != 0;
            prefetches += (miss->flags & MISS_IS_PREFETCH) != 0;
            to_cache += (miss->flags & (MISS_NON_TEMPORAL | MISS_CACHE)) == MISS_NON_TEMPORAL;
        }
    }
    memset(outcomes->of + batch->miss_count, 0, sizeof(Lanes));
    memset(outcomes->prefetched, NOT_PREFETCHED, batch->miss_count + sizeof(Lanes));
    outcomes->prefetch_count = 0;
    memset(lists->to_cache.indexes + to_cache, 0, LAST_LEVEL_LOOK_AHEAD * sizeof(uint16_t));
    lists->to_tlb.count = to_tlb;
    lists->to_cache.count = to_cache;
    lists->prefetch_instructions.count = prefetches;
    outcomes->unusual_count = (uint32_t)unusual;
}

void IN_THIS_FORM(lower_levels_run)(SecondLevel *second, LastLevel *last, const Batch *batch,
                                    MissLists *lists, MissOutcomes *outcomes) {
    bool has_l2 = second->cache.sets;
    start_outcomes(batch, has_l2, lists, outcomes);
    run_tlb(second, batch, &lists->to_tlb, outcomes);
    const CachePass pass = {second, last, batch, outcomes};
    if (has_l2)
        run_l2(&pass, &lists->to_cache);
    else
        run_last_level_alone(&pass, &lists->to_cache);
    finish_prefetch_instructions(&lists->prefetch_instructions, outcomes);
}
