#include "model/branch/tagged_predictor.h"

#include "model/vectors/lanes.h"

// Turns the new footprints into running hashes, each of which is its footprint plus 5 times the
// hash before. Within a vector that is a prefix sum: each lane adds the one before it, then the one
// two before, then four, each times the power of 5 for that distance.
static void hash_path(const TaggedPredictor *predictor, BranchLists *lists) {
    size_t kept_bytes = PATH_KEPT * sizeof *lists->path, taken = lists->counts.taken;
    memcpy(lists->path, predictor->path, kept_bytes);
    uint32_t *new = lists->path + PATH_KEPT, powers[LANES] = {PATH_MULTIPLIER};
    for (size_t i = 1; i < LANES; i++) powers[i] = powers[i - 1] * PATH_MULTIPLIER;
    Lanes before = lanes_all(new[-1]);
    for (size_t i = 0; i < taken; i += LANES) {
        Lanes hashes = lanes_load(new + i);
#pragma GCC unroll 4
        for (uint32_t back = 1; back < LANES; back *= 2)
            hashes += lanes_pick(hashes, lane_numbers() - back) *
                      ((Lanes)(lane_numbers() >= back) & powers[back - 1]);
        hashes += before * lanes_load(powers);
        lanes_store(new + i, hashes);
        before = lanes_pick(hashes, lanes_all(LANES - 1));
    }
    memcpy(predictor->path, lists->path + taken, kept_bytes);
}

// Makes each conditional's key for each table. A key's top bits are an index, and its low ones a
// tag. The running hashes that one group needs all lie within a vector, so they need no gather.
static void make_keys(const TaggedPredictor *predictor, BranchLists *lists) {
    ptrdiff_t lengths[CPU_TAGGED_TABLES];
    Lanes weights[CPU_TAGGED_TABLES];
    for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
        lengths[table] = predictor->shape->history[table];
        weights[table] = lanes_all(predictor->history_weights[table]);
    }
    for (size_t i = 0, count = lists->counts.groups; i < count; i++) {
        size_t first = lists->conditionals_before[i];
        const uint32_t *newest = lists->path + CPU_MAX_HISTORY + lists->taken_before[i];
        Lanes ranks = lanes_load(lists->conditionals.ranks + first) - lists->taken_before[i];
        Lanes keys =
            lanes_load(lists->conditionals.hashes + first) + lanes_pick(lanes_load(newest), ranks);
#pragma GCC unroll 4
        for (int table = 0; table < CPU_TAGGED_TABLES; table++)
            lanes_store(lists->keys[table] + first,
                        keys - lanes_pick(lanes_load(newest - lengths[table]), ranks) *
                                   weights[table]);
    }
}

ALWAYS_INLINE uint32_t indirect_key(const TaggedPredictor *predictor, const BranchLists *lists,
                                    size_t index, int table) {
    const uint32_t *newest = lists->path + CPU_MAX_HISTORY + lists->indirects.ranks[index];
    return lists->indirects.hashes[index] + *newest -
           *(newest - predictor->shape->history[table]) * predictor->history_weights[table];
}

// The table's own entry if its tag matches, which `difference` tells; else that of a shorter
// history.
ALWAYS_INLINE void *choose_entry(uint32_t difference, uint32_t tag_mask, void *shorter, void *own) {
    return (void *)choose(difference, tag_mask, (uintptr_t)shorter, (uintptr_t)own);
}

// Counters are 3-bit and signed: 0 to 3 say taken, and 7 (-1) down to 4 (-4) not taken.
enum { COUNTER_MASK = 7, TAG_MASK = 0xffff & ~COUNTER_MASK, WEAK_TAKEN = 0, WEAK_NOT_TAKEN = 7 };
enum { COUNTER_SIGN = 4, SURE_NOT_TAKEN = 4 };

ALWAYS_INLINE bool says_taken(unsigned entry) {
    return !(entry & COUNTER_SIGN);
}

// One step towards the outcome.
ALWAYS_INLINE uint16_t trained(unsigned entry, bool taken) {
    // A table in a register. Each hexadecimal digit has the bits that flip, for one counter.
    // The upper eight are for a taken branch, and each eight go from counter 7 down to 0.
    const uint64_t flips = UINT64_C(0x7131013113101317);
    unsigned digit_shift = 4 * (entry & COUNTER_MASK) + 32U * taken;
    return (uint16_t)(entry ^ (flips >> digit_shift & COUNTER_MASK));
}

// Replaces the first weak entry of the tables from `from` on; or, if there is none, weakens them
// all. Sets of tables are bits, so that it needs no branch, which the host could not predict.
// Returns the set with the table whose entry it replaced, if any.
ALWAYS_INLINE unsigned allocate_counter(uint16_t *const entries[], const uint32_t keys[],
                                        unsigned from, bool taken) {
    enum { WEAK_COUNTERS = 1 << WEAK_TAKEN | 1 << WEAK_NOT_TAKEN };
    unsigned candidates = ~0U << from, weak = 0;
#pragma GCC unroll 4
    for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++)
        weak |= (WEAK_COUNTERS >> (*entries[table] & COUNTER_MASK) & 1U) << table;
    weak &= candidates;
    unsigned replaced = weak & -weak, weakened = (unsigned)choose(weak, ~0U, 0, candidates);
#pragma GCC unroll 4
    for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++) {
        unsigned entry = *entries[table];
        uint32_t weak_counter = WEAK_NOT_TAKEN & (taken - 1U); // WEAK_TAKEN is 0
        uint32_t fresh = (keys[table] & TAG_MASK) | weak_counter;
        uintptr_t kept = choose(weakened, 1U << table, trained(entry, !says_taken(entry)), entry);
        *entries[table] = (uint16_t)choose(replaced, 1U << table, fresh, kept);
    }
    return replaced;
}

// What the loops need of the predictor. A local copy of it can stay in registers.
typedef struct {
    uint16_t *tables[CPU_TAGGED_TABLES], *own;
    unsigned index_shift;
} CounterTables;

// Fills `entries` and `keys`, and returns the provider: the entry with the longest history whose
// tag matches, or the branch's own counter.
ALWAYS_INLINE uint16_t *find_counters(const CounterTables *counters, const BranchLists *lists,
                                      size_t index, uint16_t *entries[], uint32_t keys[]) {
    uint16_t *provider = &counters->own[lists->conditionals.runs[index] >> RUN_SLOT_SHIFT];
#pragma GCC unroll 4
    for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
        keys[table] = lists->keys[table][index];
        entries[table] = counters->tables[table] + (keys[table] >> counters->index_shift);
        provider = choose_entry(*entries[table] ^ keys[table], TAG_MASK, provider, entries[table]);
    }
    return provider;
}

// It is out of line and finds the entries again, so that the loop need not keep them in registers.
NEVER_INLINE void learn_from_miss(const CounterTables *counters, BranchLists *lists, size_t index) {
    uint16_t *entries[CPU_TAGGED_TABLES];
    uint32_t keys[CPU_TAGGED_TABLES], run = lists->conditionals.runs[index];
    uint16_t *provider = find_counters(counters, lists, index, entries, keys);
    unsigned from = 0; // the first table with a longer history than the provider's
#pragma GCC unroll 4
    for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++)
        from += (entries[table] == provider) * (table + 1);
    allocate_counter(entries, keys, from, run & RUN_TAKEN);
    branch_lists_note(lists, run, true);
}

// Returns whether the counter changed. `counters` is a copy of `shared`, whose address never
// escapes.
ALWAYS_INLINE bool predict_one(const CounterTables *counters, const CounterTables *shared,
                               BranchLists *lists, size_t index, uint64_t *misses) {
    uint32_t run = lists->conditionals.runs[index], keys[CPU_TAGGED_TABLES];
    bool taken = run & RUN_TAKEN;
    if (UNLIKELY(run & RUN_JUST_VARIED)) {
        counters->own[run >> RUN_SLOT_SHIFT] = taken ? WEAK_TAKEN : WEAK_NOT_TAKEN;
        return true;
    }
    uint16_t *entries[CPU_TAGGED_TABLES];
    uint16_t *provider = find_counters(counters, lists, index, entries, keys);
    unsigned entry = *provider;
    uint16_t after = *provider = trained(entry, taken);
    if (UNLIKELY(says_taken(entry) != taken)) {
        ++*misses;
        learn_from_miss(shared, lists, index);
    }
    return after != entry;
}

// Returns the first branch whose counter is not as sure as it can be of what happened. With no
// store to wait for, the host runs many of these at once.
NEVER_INLINE size_t skip_sure(const CounterTables *shared, const BranchLists *lists, size_t index) {
    const CounterTables counters = *shared;
    for (;; index++) {
        uint32_t run = lists->conditionals.runs[index];
        uintptr_t counter = counters.own[run >> RUN_SLOT_SHIFT];
#pragma GCC unroll 4
        for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
            uint32_t key = lists->keys[table][index];
            uint32_t entry = counters.tables[table][key >> counters.index_shift];
            counter = choose(entry ^ key, TAG_MASK, counter, entry);
        }
        // "Surely taken" is one less than SURE_NOT_TAKEN, so one comparison serves both outcomes.
        uintptr_t seen = (counter & COUNTER_MASK) * RUN_TAKEN + (run & RUN_TAKEN);
        if (UNLIKELY(run & RUN_JUST_VARIED)) return index;
        if (UNLIKELY(seen != SURE_NOT_TAKEN * (uintptr_t)RUN_TAKEN)) return index;
    }
}

NEVER_INLINE uint64_t predict_conditionals(TaggedPredictor *predictor, BranchLists *lists) {
    // Each stop of skip_sure() costs the host a misprediction, so it pays only if stops are rare.
    // The last batch tells whether they will be.
    enum { SKIPS_FOR_EACH_STOP = 12 };
    CounterTables shared = {
        .own = predictor->own_counters,
        .index_shift = 32 - (unsigned)__builtin_ctz(predictor->shape->tagged_entries),
    };
    memcpy(shared.tables, predictor->counters, sizeof shared.tables);
    const CounterTables counters = shared;
    uint64_t misses = 0, changes = 0;
    const size_t count = lists->counts.conditionals;
    lists->conditionals.runs[count] = RUN_JUST_VARIED; // where skip_sure() stops at the latest
    if (predictor->is_mostly_sure) {
        for (size_t i = 0; (i = skip_sure(&shared, lists, i)) < count; i++)
            changes += predict_one(&counters, &shared, lists, i, &misses);
    } else {
        for (size_t i = 0; i < count; i++)
            changes += predict_one(&counters, &shared, lists, i, &misses);
    }
    predictor->is_mostly_sure = changes * SKIPS_FOR_EACH_STOP < count && predictor->may_skip_sure;
    return misses;
}

// Returns the table whose entry it replaced, or CPU_TAGGED_TABLES.
static int allocate_target(IndirectEntry *const entries[], const uint32_t keys[], int from,
                           uint32_t target) {
    for (int table = from; table < CPU_TAGGED_TABLES; table++) {
        if (entries[table]->confident) continue;
        *entries[table] = (IndirectEntry){target, (uint16_t)keys[table], false};
        return table;
    }
    for (int table = from; table < CPU_TAGGED_TABLES; table++) entries[table]->confident = false;
    return CPU_TAGGED_TABLES;
}

// The provider learns where the branch went. Returns whether it had said otherwise.
ALWAYS_INLINE bool target_misses(IndirectEntry *provider, uint32_t target) {
    if (!UNLIKELY(provider->target != target)) {
        provider->confident = true;
        return false;
    }
    if (!provider->confident) provider->target = target;
    provider->confident = false;
    return true;
}

NEVER_INLINE uint64_t predict_indirects(const TaggedPredictor *predictor, BranchLists *lists) {
    const unsigned index_shift = 32 - (unsigned)__builtin_ctz(predictor->shape->indirect_entries);
    uint64_t misses = 0;
    for (size_t i = 0; i < lists->counts.indirects; i++) {
        uint32_t run = lists->indirects.runs[i], target = lists->indirect_targets[i];
        uint32_t keys[CPU_TAGGED_TABLES];
        IndirectEntry base = {.target = predictor->last_targets[run >> RUN_SLOT_SHIFT]};
        predictor->last_targets[run >> RUN_SLOT_SHIFT] = target;
        if (UNLIKELY(run & RUN_JUST_VARIED)) continue;
        IndirectEntry *entries[CPU_TAGGED_TABLES], *provider = &base;
#pragma GCC unroll 4
        for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
            keys[table] = indirect_key(predictor, lists, i, table);
            entries[table] = predictor->indirect[table] + (keys[table] >> index_shift);
            provider = choose_entry(entries[table]->tag ^ keys[table], UINT16_MAX, provider,
                                    entries[table]);
        }
        if (!target_misses(provider, target)) continue;
        misses++;
        branch_lists_note(lists, run, true);
        int from = CPU_TAGGED_TABLES;
        while (from > 0 && entries[from - 1] != provider) from--;
        allocate_target(entries, keys, from, target);
    }
    return misses;
}

// ---- The same two loops for the neutral layout ----

// `from` is the first table with a longer history than the provider's.
NEVER_INLINE void allocate_counter_by_lot(TaggedPredictor *predictor, const BranchLists *lists,
                                          size_t index, unsigned from) {
    uint32_t entry = lottery_draw(&predictor->counter_victims, predictor->shape->tagged_entries);
    uint16_t *entries[CPU_TAGGED_TABLES];
    uint32_t keys[CPU_TAGGED_TABLES];
    for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
        keys[table] = lists->keys[table][index];
        entries[table] = &predictor->counters[table][entry];
    }
    unsigned replaced =
        allocate_counter(entries, keys, from, lists->conditionals.runs[index] & RUN_TAKEN);
    if (!replaced) return;
    int table = __builtin_ctz(replaced);
    key_index_assign(&predictor->counter_keys[table], entry, keys[table]);
}

NEVER_INLINE uint64_t predict_neutral_conditionals(TaggedPredictor *predictor, BranchLists *lists) {
    const TaggedPredictor tables = *predictor; // a copy, which the stores to counters cannot change
    uint64_t misses = 0;
    for (size_t i = 0, count = lists->counts.conditionals; i < count; i++) {
        uint32_t run = lists->conditionals.runs[i];
        bool taken = run & RUN_TAKEN;
        uint16_t *provider = &tables.own_counters[run >> RUN_SLOT_SHIFT];
        if (UNLIKELY(run & RUN_JUST_VARIED)) {
            *provider = taken ? WEAK_TAKEN : WEAK_NOT_TAKEN;
            continue;
        }
        uintptr_t from = 0;
#pragma GCC unroll 4
        for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++) {
            uint32_t link = key_index_find(&tables.counter_keys[table], lists->keys[table][i]);
            provider = choose_entry(link, ~0U, tables.counters[table] + link - 1, provider);
            from = choose(link, ~0U, table + 1, from);
        }
        unsigned entry = *provider;
        *provider = trained(entry, taken);
        if (!UNLIKELY(says_taken(entry) != taken)) continue;
        misses++;
        branch_lists_note(lists, run, true);
        allocate_counter_by_lot(predictor, lists, i, (unsigned)from);
    }
    return misses;
}

NEVER_INLINE uint64_t predict_neutral_indirects(TaggedPredictor *predictor, BranchLists *lists) {
    uint64_t misses = 0;
    for (size_t i = 0; i < lists->counts.indirects; i++) {
        uint32_t run = lists->indirects.runs[i], target = lists->indirect_targets[i];
        IndirectEntry base = {.target = predictor->last_targets[run >> RUN_SLOT_SHIFT]};
        predictor->last_targets[run >> RUN_SLOT_SHIFT] = target;
        if (UNLIKELY(run & RUN_JUST_VARIED)) continue;
        IndirectEntry *entries[CPU_TAGGED_TABLES], *provider = &base;
        uint32_t keys[CPU_TAGGED_TABLES];
        uintptr_t from = 0;
#pragma GCC unroll 4
        for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
            keys[table] = indirect_key(predictor, lists, i, table);
            uint32_t link = key_index_find(&predictor->indirect_keys[table], keys[table]);
            provider = choose_entry(link, ~0U, predictor->indirect[table] + link - 1, provider);
            from = choose(link, ~0U, (uintptr_t)table + 1, from);
        }
        if (!target_misses(provider, target)) continue;
        misses++;
        branch_lists_note(lists, run, true);
        uint32_t entry =
            lottery_draw(&predictor->indirect_victims, predictor->shape->indirect_entries);
        for (int table = 0; table < CPU_TAGGED_TABLES; table++)
            entries[table] = &predictor->indirect[table][entry];
        int table = allocate_target(entries, keys, (int)from, target);
        if (table < CPU_TAGGED_TABLES)
            key_index_assign(&predictor->indirect_keys[table], entry, keys[table]);
    }
    return misses;
}

// ---- Returns, and the whole pass ----

NEVER_INLINE uint64_t predict_returns(TaggedPredictor *predictor, BranchLists *lists) {
    uint32_t *stack = predictor->return_stack;
    const uint32_t size = predictor->shape->return_stack;
    uint32_t top = predictor->return_top;
    uint64_t misses = 0;
    for (size_t i = 0, count = lists->counts.stack_moves; i < count; i++) {
        // Calls and returns come in no simple order, so both take the same steps with no branch. A
        // return moves down by going up all the way round, and stores to the spare entry.
        uint32_t run = lists->stack_moves[i], address = lists->stack_addresses[i];
        uintptr_t wrong = choose(run, RUN_RETURNS, stack[top] ^ address, 0);
        top += (uint32_t)choose(run, RUN_RETURNS, size - 1, 1);
        top = top < top - size ? top : top - size; // modulo `size`, since the subtraction wraps
        stack[choose(run, RUN_RETURNS, size, top)] = address;
        if (!UNLIKELY(wrong)) continue;
        misses++;
        branch_lists_note(lists, run, true);
    }
    predictor->return_top = top;
    return misses;
}

void IN_THIS_FORM(tagged_predictor_run)(TaggedPredictor *predictor, BranchLists *lists,
                                        SimCounts *counts) {
    hash_path(predictor, lists);
    make_keys(predictor, lists);
    if (predictor->is_neutral) {
        counts->of[SIM_CONDITIONAL_MISSES] += predict_neutral_conditionals(predictor, lists);
        counts->of[SIM_INDIRECT_MISSES] += predict_neutral_indirects(predictor, lists);
    } else {
        counts->of[SIM_CONDITIONAL_MISSES] += predict_conditionals(predictor, lists);
        counts->of[SIM_INDIRECT_MISSES] += predict_indirects(predictor, lists);
    }
    counts->of[SIM_RETURN_MISSES] += predict_returns(predictor, lists);
}
