#include "model/cache/lower_levels.h"

#include "model/cache/prefetcher_training.h"
#include "model/cache/recency_search.h"
#include "model/cache/set_table_search.h"

// Takes the list's entries from `from` to before `to`.
ALWAYS_INLINE void look_up_pages(SecondLevel *second, SetWidth width, const Miss *misses,
                                 const MissList *list, size_t from, size_t to,
                                 MissOutcomes *outcomes) {
    SetTable tlb = set_table_copy(&second->tlb, width);
    const unsigned page_shift = second->page_shift;
    for (size_t i = from; i < to; i++) {
        const size_t index = list->indexes[i];
        const bool is_huge = misses[index].flags & MISS_HUGE_PAGE;
        const unsigned shift = is_huge ? __builtin_ctz(CPU_HUGE_PAGE_BYTES) : page_shift;
        const SetKey key =
            set_table_key(&tlb, access_address(misses[index].access) >> shift, is_huge);
        size_t way = set_table_search(&tlb, width, key);
        if (UNLIKELY(way == NOT_IN_SET)) {
            way = set_table_replace(&tlb, width, key);
            outcomes->of[index] |= MISSED_L2_TLB;
        }
        set_table_use(&tlb, way, 0);
    }
    second->tlb.now = tlb.now;
}

NEVER_INLINE void run_tlb_part(SecondLevel *second, const Miss *misses, const MissList *list,
                               size_t from, size_t to, MissOutcomes *outcomes) {
    const SetWidth width = set_table_width(&second->tlb);
    if (width == NARROW_SETS)
        look_up_pages(second, NARROW_SETS, misses, list, from, to, outcomes);
    else if (width == WIDE_SETS)
        look_up_pages(second, WIDE_SETS, misses, list, from, to, outcomes);
    else
        look_up_pages(second, ANY_WIDTH, misses, list, from, to, outcomes);
}

static void run_tlb(SecondLevel *second, const Batch *batch, const MissList *list,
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
    const uint32_t depth = recency_look_up(&last->cache, line);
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
    SetTable *l2;
    SetWidth width; // of L2; a constant wherever the pass is inlined
} CachePass;

// Brings a line into L2 for a prefetcher. `how` is 0 or PREFETCHED_BY_STRIDE. Returns whether the
// line had to be fetched.
ALWAYS_INLINE bool prefetch_line(const CachePass *pass, uint64_t line, unsigned how) {
    if (UNLIKELY(line > ACCESS_ADDRESS_MASK >> pass->second->line_shift)) return false;
    SetTable *cache = pass->l2;
    const SetKey key = set_table_key(cache, line, false);
    const size_t way = set_table_search(cache, pass->width, key);
    if (way != NOT_IN_SET) {
        set_table_use(cache, way, set_table_note(cache, way));
        return false;
    }
    set_table_use(cache, set_table_replace(cache, pass->width, key),
                  source_of(use_last_level(pass->last, line)) | how);
    return true;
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
ALWAYS_INLINE void take_trigger(const CachePass *pass, size_t index, unsigned note) {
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
    const SetTable *l2 = &pass->second->cache;
    const Recency *llc = &pass->last->cache;
    const uint64_t line = line_of(miss, pass->last->line_shift);
    GMutex *lock = last_level_lock(pass->last, line);
    if (!(miss->flags & MISS_IS_PREFETCH)) {
        if (l2->sets) set_table_remove(l2, set_table_key(l2, line, false));
        recency_remove(llc, line);
        pass->outcomes->prefetched[index] = PREFETCHED_FROM_MEMORY;
    } else if (!l2->sets || set_table_find(l2, set_table_key(l2, line, false)) == NOT_IN_SET) {
        pass->outcomes->of[index] |=
            (uint8_t)(MISSED_L2 | last_level_outcome(pass->last, recency_find(llc, line)));
    }
    last_level_unlock(lock);
}

ALWAYS_INLINE uint64_t line_ahead(const Miss *misses, const MissList *list, size_t position,
                                  unsigned line_shift) {
    return line_of(&misses[list->indexes[position + MISS_LOOK_AHEAD]], line_shift);
}

// The last level is too large for the host's caches. Where many misses reach it, it pays to ask
// early for the set of each, though the others do not need theirs.
ALWAYS_INLINE void prefetch_last_level(const LastLevel *last, uint64_t line) {
    __builtin_prefetch(last->cache.tags + recency_set(&last->cache, line));
}

// Takes the list's entries from `position` on, as long as they are plain hits, and returns the
// first that is not. Nothing in this loop is a call, so that all it needs stays in registers.
ALWAYS_INLINE size_t take_hits(const CachePass *pass, const MissList *list, size_t position,
                               bool looks_ahead, size_t *way) {
    SetTable *cache = pass->l2;
    const unsigned shift = pass->second->line_shift;
    const Miss *misses = pass->batch->misses;
    for (const size_t count = list->count; position < count; position++) {
        const Miss *miss = &misses[list->indexes[position]];
        const uint64_t later_line = line_ahead(misses, list, position, shift);
        set_table_prefetch(cache, pass->width, later_line);
        if (looks_ahead) prefetch_last_level(pass->last, later_line);
        if (UNLIKELY(miss->flags & MISS_NON_TEMPORAL)) break;
        *way =
            set_table_search(cache, pass->width, set_table_key(cache, line_of(miss, shift), false));
        if (UNLIKELY(*way == NOT_IN_SET || set_table_note(cache, *way))) break;
        set_table_use(cache, *way, 0);
    }
    return position;
}

ALWAYS_INLINE void look_up_lines(const CachePass *shared, SetWidth width, const MissList *list) {
    enum { MANY_ONE_IN = 8 };
    SecondLevel *second = shared->second;
    SetTable cache = set_table_copy(&second->cache, width);
    const CachePass pass = {second, shared->last, shared->batch, shared->outcomes, &cache, width};
    const bool looks_ahead = second->misses_often && pass.last->cache.tags;
    size_t missed = 0, way = NOT_IN_SET;
    for (size_t i = 0; (i = take_hits(&pass, list, i, looks_ahead, &way)) < list->count; i++) {
        const size_t index = list->indexes[i];
        const Miss *miss = &pass.batch->misses[index];
        if (UNLIKELY(miss->flags & MISS_NON_TEMPORAL)) {
            take_non_temporal(shared, index);
            continue;
        }
        unsigned note = 0;
        if (way == NOT_IN_SET) {
            way = set_table_replace(
                &cache, width, set_table_key(&cache, line_of(miss, second->line_shift), false));
            missed++;
        } else {
            note = set_table_note(&cache, way);
        }
        set_table_use(&cache, way, 0);
        take_trigger(&pass, index, note);
    }
    second->cache.now = cache.now;
    second->misses_often = missed * MANY_ONE_IN > list->count;
}

NEVER_INLINE void run_l2(const CachePass *pass, const MissList *list) {
    const SetWidth width = set_table_width(&pass->second->cache);
    if (width == NARROW_SETS)
        look_up_lines(pass, NARROW_SETS, list);
    else if (width == WIDE_SETS)
        look_up_lines(pass, WIDE_SETS, list);
    else
        look_up_lines(pass, ANY_WIDTH, list);
}

// Where there is no L2, nothing depends on an outcome, so this needs no branch on one.
static void run_last_level_alone(const CachePass *pass, const MissList *list) {
    LastLevel *last = pass->last;
    const Miss *misses = pass->batch->misses;
    MissOutcomes *outcomes = pass->outcomes;
    const uint32_t *indexes = list->indexes;
    for (size_t i = 0, count = list->count; i < count; i++) {
        if (last->cache.tags)
            prefetch_last_level(last, line_ahead(misses, list, i, last->line_shift));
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

// Gives each Miss the outcome of the first level, and lists it for the tables that it goes to.
NEVER_INLINE void start_outcomes(const Batch *batch, bool has_l2, MissLists *lists,
                                 MissOutcomes *outcomes) {
    enum { ACCESS_HIGH_WORD = 1, FLAGS_WORD = offsetof(Miss, flags) / sizeof(uint32_t) };
    enum {
        STORE_SHIFT = __builtin_ctz(ACCESS_IS_STORE >> 32),
        FETCH_SHIFT = __builtin_ctz(ACCESS_IS_FETCH >> 32)
    };
    _Static_assert(BATCH_MAX_MISSES % LANES == 0, "whole vectors can be read");
    const Lanes follows_from_l1_miss = lanes_all(has_l2 ? 0 : MISSED_L2);
    const uint32_t count = batch->miss_count;
    size_t to_tlb = 0, to_cache = 0, unusual = 0, prefetches = 0;
    Lanes indexes = lane_numbers();
    for (size_t i = 0; i < count; i += LANES, indexes += LANES) {
        const LaneRows rows = lanes_load_first_rows(batch->misses + i, sizeof(Miss));
        const Lanes flags = rows.columns[FLAGS_WORD] & (Lanes)(indexes < count);
        const Lanes is_fetch = rows.columns[ACCESS_HIGH_WORD] >> FETCH_SHIFT & 1;
        const Lanes is_store = rows.columns[ACCESS_HIGH_WORD] >> STORE_SHIFT & 1 & ~is_fetch;
        const Lanes kinds = is_fetch * OUTCOME_OF_FETCH | is_store * OUTCOME_OF_STORE;
        lanes_store_bytes(outcomes->of + i,
                          kinds << OUTCOME_KIND_SHIFT | (flags & (MISS_CACHE | MISS_TLB)) |
                              (flags * (MISSED_L2 / MISS_CACHE) & follows_from_l1_miss));
        LaneSet for_cache = lanes_with(flags, MISS_CACHE);
        LaneSet rare =
            ALL_LANES ^ lanes_equal(flags & (MISS_UNUSUAL | MISS_IS_PREFETCH), (Lanes){0});
        for (; UNLIKELY(rare); rare &= rare - 1) {
            const unsigned lane = (unsigned)__builtin_ctz(rare),
                           own = batch->misses[i + lane].flags;
            lists->prefetch_instructions.indexes[prefetches] = outcomes->unusual[unusual] =
                (uint16_t)(i + lane);
            unusual += (own & MISS_UNUSUAL) != 0;
            prefetches += (own & MISS_IS_PREFETCH) != 0;
            for_cache |= (LaneSet)((own & MISS_NON_TEMPORAL) != 0) << lane;
        }
        to_tlb = lanes_append(lists->to_tlb.indexes, to_tlb, indexes, lanes_with(flags, MISS_TLB));
        to_cache = lanes_append(lists->to_cache.indexes, to_cache, indexes, for_cache);
    }
    memset(outcomes->of + batch->miss_count, 0, sizeof(Lanes));
    memset(outcomes->prefetched, NOT_PREFETCHED, batch->miss_count + sizeof(Lanes));
    outcomes->prefetch_count = 0;
    memset(lists->to_cache.indexes + to_cache, 0,
           MISS_LOOK_AHEAD * sizeof *lists->to_cache.indexes);
    lists->to_tlb.count = to_tlb;
    lists->to_cache.count = to_cache;
    lists->prefetch_instructions.count = prefetches;
    outcomes->unusual_count = (uint32_t)unusual;
}

void IN_THIS_FORM(lower_levels_run)(SecondLevel *second, LastLevel *last, const Batch *batch,
                                    MissLists *lists, MissOutcomes *outcomes) {
    bool has_l2 = second->cache.sets;
    if (second->cache.now >= SET_TABLE_LATE) set_table_rewind(&second->cache);
    if (second->tlb.now >= SET_TABLE_LATE) set_table_rewind(&second->tlb);
    start_outcomes(batch, has_l2, lists, outcomes);
    run_tlb(second, batch, &lists->to_tlb, outcomes);
    const CachePass pass = {second, last, batch, outcomes, &second->cache, ANY_WIDTH};
    if (has_l2)
        run_l2(&pass, &lists->to_cache);
    else
        run_last_level_alone(&pass, &lists->to_cache);
    finish_prefetch_instructions(&lists->prefetch_instructions, outcomes);
}
