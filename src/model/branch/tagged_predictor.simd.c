#include "model/branch/tagged_predictor.h"

#include "model/branch/key_index_search.h"
#include "model/vectors/hash_lanes.h"

// Finishes the new footprints, and turns them into running hashes, each of which is its footprint
// plus 5 times the hash before. With lane N divided by 5^N, that is a plain running sum.
static void hash_path(const TaggedPredictor *predictor, BranchLists *lists) {
    const size_t kept = predictor->shape->history[CPU_TAGGED_TABLES - 1] + 1;
    const size_t taken = lists->counts.taken;
    uint32_t *new = lists->path + PATH_KEPT;
    memcpy(new - kept, predictor->path, kept * sizeof *new);
    Lanes powers = lanes_all(1), inverses = powers;
#pragma GCC unroll 16
    for (size_t i = 1; i < LANES; i++) {
        powers[i] = powers[i - 1] * PATH_MULTIPLIER;
        inverses[i] = inverses[i - 1] * PATH_MULTIPLIER_INVERSE;
    }
    const uint32_t whole_vector = powers[LANES - 1] * PATH_MULTIPLIER;
    uint32_t carried = new[-1] * PATH_MULTIPLIER;
    for (size_t i = 0; i < taken; i += LANES) {
        const Lanes sums = lanes_running_sums(hash_lanes(lanes_load(new + i)) * inverses);
        lanes_store(new + i, (sums + carried) * powers);
        carried = (carried + sums[LANES - 1]) * whole_vector;
    }
    memcpy(predictor->path, new + taken - kept, kept * sizeof *new);
}

// A key's top bits are an index, and its low half is a tag. That of a conditional branch leaves
// out these bits, except under the neutral layout.
enum { UNUSED_KEY_BITS = 7 };

// Makes each conditional's key for each table. The running hashes that one group needs all lie
// within a vector, so they need no gather.
static void make_keys(const TaggedPredictor *predictor, BranchLists *lists) {
    const Lanes used_bits = ~lanes_all(predictor->is_neutral ? 0 : UNUSED_KEY_BITS);
    ptrdiff_t lengths[CPU_TAGGED_TABLES];
    Lanes weights[CPU_TAGGED_TABLES];
#pragma GCC unroll 4
    for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
        lengths[table] = predictor->shape->history[table];
        weights[table] = lanes_all(predictor->history_weights[table]);
    }
    for (size_t i = 0, first = 0, count = lists->counts.groups; i < count; i++) {
        const BranchGroup *group = &lists->groups[i];
        const LaneSet conditionals = group->conditionals;
        const uint32_t *newest = lists->path + PATH_KEPT - 1 + group->taken_before;
        const Lanes ranks = lanes_pack(lanes_rank(group->taken), conditionals);
        const Lanes keys =
            lanes_load(lists->conditional_hashes + first) + lanes_pick(lanes_load(newest), ranks);
#pragma GCC unroll 4
        for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
            const Lanes too_old = lanes_pick(lanes_load(newest - lengths[table]), ranks);
            lanes_store(lists->keys[table] + first, (keys - too_old * weights[table]) & used_bits);
        }
        first += (size_t)__builtin_popcount(conditionals);
    }
}

ALWAYS_INLINE uint32_t indirect_key(const TaggedPredictor *predictor, const BranchLists *lists,
                                    size_t index, int table) {
    const uint32_t *newest = lists->path + CPU_MAX_HISTORY + lists->indirect_ranks[index];
    return lists->indirect_hashes[index] + *newest -
           *(newest - predictor->shape->history[table]) * predictor->history_weights[table];
}

// The table's own entry if its tag matches, which `difference` tells; else that of a shorter
// history.
ALWAYS_INLINE void *choose_entry(uint32_t difference, uint32_t tag_mask, void *shorter, void *own) {
    return (void *)choose(difference, tag_mask, (uintptr_t)shorter, (uintptr_t)own);
}

// Whether a miss passes over the first table that it could get an entry in. Without that, two
// histories that share an entry could take it from each other in every round of a loop, before
// either has confirmed it.
ALWAYS_INLINE bool skips_a_table(Lottery *lots) {
    enum { ONE_IN = 4 };
    return lottery_draw(lots, ONE_IN) == 0;
}

// A counter is 3-bit and signed: 0 to 3 say taken, and 7 (-1) down to 4 (-4) not taken. It is kept
// times 4, so that adding OUTCOME_TAKEN gives the place of a digit in a table of 16 hexadecimal
// digits, which fits in a register. That sum is called a *case*.
enum {
    COUNTER_UNIT = 4,
    WEAK_TAKEN = 0,
    SURE_NOT_TAKEN = 4 * COUNTER_UNIT, // also the sign bit
    WEAK_NOT_TAKEN = 7 * COUNTER_UNIT, // also all the bits
    OUTCOME_TAKEN = 8 * COUNTER_UNIT,
};

ALWAYS_INLINE unsigned case_of(unsigned counter, BranchRun run) {
    return counter | (run / (RUN_TAKEN / OUTCOME_TAKEN) & OUTCOME_TAKEN);
}

// In these tables the upper eight digits are for a taken branch, and each eight go from counter 7
// down to 0.
ALWAYS_INLINE bool is_mispredicted(unsigned own_case) {
    return UINT64_C(0x1111000000001111) >> own_case & 1;
}

ALWAYS_INLINE bool is_sure(unsigned own_case) {
    return UINT64_C(0x0000100000010000) >> own_case & 1;
}

// One step towards the outcome.
ALWAYS_INLINE uint8_t trained(unsigned own_case) {
    return (uint8_t)((UINT64_C(0x0765332165442107) >> own_case) * COUNTER_UNIT & WEAK_NOT_TAKEN);
}

ALWAYS_INLINE uint8_t weak_counter(BranchRun run) {
    return (uint8_t)choose(run, RUN_TAKEN, WEAK_TAKEN, WEAK_NOT_TAKEN);
}

// What the loops need of the predictor. A local copy of it can stay in registers.
typedef struct {
    uint8_t *counters;
    uint16_t *tags;
    uint32_t first_entries[CPU_TAGGED_TABLES];
    unsigned index_shift;
    Lottery *lots;
} CounterTables;

ALWAYS_INLINE CounterTables counter_tables(TaggedPredictor *predictor) {
    CounterTables tables = {predictor->counters, predictor->tags, .lots = &predictor->counter_lots,
                            .index_shift =
                                32 - (unsigned)__builtin_ctz(predictor->shape->tagged_entries)};
#pragma GCC unroll 4
    for (int table = 0; table < CPU_TAGGED_TABLES; table++)
        tables.first_entries[table] = predictor->first_entries[table];
    return tables;
}

// The entry that a listed branch's key chooses.
ALWAYS_INLINE uint32_t chosen_entry(const CounterTables *tables, const BranchLists *lists,
                                    size_t index, unsigned table) {
    return tables->first_entries[table] + (lists->keys[table][index] >> tables->index_shift);
}

// Finds the first weak entry of the tables in `candidates`, and gives it a fresh counter; or, if
// there is none, weakens them all. Sets of tables are bits, so that it needs no branch, which the
// host could not predict. Returns the set with the table whose entry it replaced, if any.
ALWAYS_INLINE unsigned allocate_counter(uint8_t *counters, const uint32_t entries[],
                                        unsigned candidates, BranchRun run) {
    const uint32_t weak_counters = 1U << WEAK_TAKEN | 1U << WEAK_NOT_TAKEN;
    unsigned weak = 0, old[CPU_TAGGED_TABLES];
#pragma GCC unroll 4
    for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++) {
        old[table] = counters[entries[table]];
        weak |= (weak_counters >> old[table] & 1U) << table;
    }
    weak &= candidates;
    const unsigned replaced = weak & -weak, weakened = (unsigned)choose(weak, ~0U, 0, candidates);
    const unsigned fresh = weak_counter(run);
#pragma GCC unroll 4
    for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++) {
        const unsigned weaker = trained(old[table] | (old[table] & SURE_NOT_TAKEN) * 2);
        const uintptr_t kept = choose(weakened, 1U << table, weaker, old[table]);
        counters[entries[table]] = (uint8_t)choose(replaced, 1U << table, fresh, kept);
    }
    return replaced;
}

// The provider is the entry with the longest history whose tag matches, or the branch's own.
ALWAYS_INLINE uint32_t find_provider(const CounterTables *tables, const BranchLists *lists,
                                     size_t index) {
    uint32_t provider = lists->conditionals[index] >> RUN_SLOT_SHIFT;
#pragma GCC unroll 4
    for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++) {
        const uint32_t entry = chosen_entry(tables, lists, index, table);
        provider =
            choose_if_equal(&tables->tags[entry], lists->keys[table][index], entry, provider);
    }
    return provider;
}

// It is out of line and finds the entries again, so that the loop need not keep them in registers.
NEVER_INLINE void learn_from_miss(const CounterTables *tables, BranchLists *lists, size_t index,
                                  uint32_t provider) {
    const BranchRun run = lists->conditionals[index];
    uint16_t *tags = tables->tags;
    uint32_t entries[CPU_TAGGED_TABLES];
    unsigned longer = 0;
#pragma GCC unroll 4
    for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++) {
        entries[table] = chosen_entry(tables, lists, index, table);
        longer |= (unsigned)(entries[table] > provider) << table;
    }
    const unsigned candidates = longer & (longer - skips_a_table(tables->lots));
    const unsigned replaced = allocate_counter(tables->counters, entries, candidates, run);
#pragma GCC unroll 4
    for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++)
        tags[entries[table]] = (uint16_t)choose(replaced, 1U << table, lists->keys[table][index],
                                                tags[entries[table]]);
    branch_lists_note(lists, run, true);
}

// Returns the misses. With `skips_sure`, which is a constant, it stores no counter that is already
// as sure as it can be of what happened. So a loop's branch need not wait for its last run's store.
ALWAYS_INLINE uint64_t predict_each(const CounterTables *shared, BranchLists *lists,
                                    bool skips_sure) {
    const CounterTables tables = *shared;
    uint64_t misses = 0;
#pragma GCC unroll 2
    for (size_t i = 0, count = lists->counts.conditionals; i < count; i++) {
        const BranchRun run = lists->conditionals[i];
        if (UNLIKELY(run & RUN_JUST_VARIED)) {
            tables.counters[run >> RUN_SLOT_SHIFT] = weak_counter(run);
            continue;
        }
        const uint32_t provider = find_provider(&tables, lists, i);
        const unsigned own_case = case_of(tables.counters[provider], run);
        if (skips_sure && !UNLIKELY(!is_sure(own_case))) continue;
        tables.counters[provider] = trained(own_case);
        if (!UNLIKELY(is_mispredicted(own_case))) continue;
        misses++;
        learn_from_miss(shared, lists, i, provider);
    }
    return misses;
}

NEVER_INLINE uint64_t predict_conditionals(TaggedPredictor *predictor, BranchLists *lists) {
    // The host mispredicts each counter that is not sure, so skipping pays only if those are rare.
    // A few follow each miss, and the last batch tells how many misses there will be.
    enum { SKIPS_FOR_EACH_MISS = 128 };
    const CounterTables tables = counter_tables(predictor);
    const uint64_t misses = predictor->is_mostly_sure ? predict_each(&tables, lists, true)
                                                      : predict_each(&tables, lists, false);
    predictor->is_mostly_sure =
        misses * SKIPS_FOR_EACH_MISS < lists->counts.conditionals && predictor->may_skip_sure;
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

NEVER_INLINE uint64_t predict_indirects(TaggedPredictor *predictor, BranchLists *lists) {
    const unsigned index_shift = 32 - (unsigned)__builtin_ctz(predictor->shape->indirect_entries);
    uint64_t misses = 0;
    for (size_t i = 0; i < lists->counts.indirects; i++) {
        uint32_t run = lists->indirects[i], target = lists->indirect_targets[i];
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
        allocate_target(entries, keys, from + skips_a_table(&predictor->indirect_lots), target);
    }
    return misses;
}

// ---- The same two loops for the neutral layout ----

NEVER_INLINE void allocate_counter_by_lot(TaggedPredictor *predictor, const BranchLists *lists,
                                          size_t index, uint32_t provider) {
    uint32_t drawn = lottery_draw(&predictor->counter_lots, predictor->shape->tagged_entries);
    uint32_t entries[CPU_TAGGED_TABLES];
    unsigned longer = 0;
#pragma GCC unroll 4
    for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++) {
        entries[table] = predictor->first_entries[table] + drawn;
        longer |= (unsigned)(predictor->first_entries[table] > provider) << table;
    }
    unsigned replaced =
        allocate_counter(predictor->counters, entries, longer, lists->conditionals[index]);
    if (!replaced) return;
    int table = __builtin_ctz(replaced);
    key_index_assign(&predictor->counter_keys[table], drawn, lists->keys[table][index]);
}

NEVER_INLINE uint64_t predict_neutral_conditionals(TaggedPredictor *predictor, BranchLists *lists) {
    enum { LOOK_AHEAD = 8 }; // branches; the indexes are too large for the host's first-level cache
    const TaggedPredictor tables = *predictor; // a copy, which the stores to counters cannot change
    uint64_t misses = 0;
    for (size_t i = 0, count = lists->counts.conditionals; i < count; i++) {
        const BranchRun run = lists->conditionals[i];
        uintptr_t provider = run >> RUN_SLOT_SHIFT;
        if (UNLIKELY(run & RUN_JUST_VARIED)) {
            tables.counters[provider] = weak_counter(run);
            continue;
        }
#pragma GCC unroll 4
        for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++) {
            key_index_prefetch(&tables.counter_keys[table], lists->keys[table][i + LOOK_AHEAD]);
            const FoundKey found =
                key_index_find(&tables.counter_keys[table], lists->keys[table][i]);
            provider =
                choose(found.matches, ~0U, tables.first_entries[table] + found.entry, provider);
        }
        const unsigned own_case = case_of(tables.counters[provider], run);
        tables.counters[provider] = trained(own_case);
        if (!UNLIKELY(is_mispredicted(own_case))) continue;
        misses++;
        branch_lists_note(lists, run, true);
        allocate_counter_by_lot(predictor, lists, i, (uint32_t)provider);
    }
    return misses;
}

NEVER_INLINE uint64_t predict_neutral_indirects(TaggedPredictor *predictor, BranchLists *lists) {
    uint64_t misses = 0;
    for (size_t i = 0; i < lists->counts.indirects; i++) {
        uint32_t run = lists->indirects[i], target = lists->indirect_targets[i];
        IndirectEntry base = {.target = predictor->last_targets[run >> RUN_SLOT_SHIFT]};
        predictor->last_targets[run >> RUN_SLOT_SHIFT] = target;
        if (UNLIKELY(run & RUN_JUST_VARIED)) continue;
        IndirectEntry *entries[CPU_TAGGED_TABLES], *provider = &base;
        uint32_t keys[CPU_TAGGED_TABLES];
        uintptr_t from = 0;
#pragma GCC unroll 4
        for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
            keys[table] = indirect_key(predictor, lists, i, table);
            const FoundKey found = key_index_find(&predictor->indirect_keys[table], keys[table]);
            provider = choose_entry(found.matches, ~0U, predictor->indirect[table] + found.entry,
                                    provider);
            from = choose(found.matches, ~0U, (uintptr_t)table + 1, from);
        }
        if (!target_misses(provider, target)) continue;
        misses++;
        branch_lists_note(lists, run, true);
        uint32_t entry =
            lottery_draw(&predictor->indirect_lots, predictor->shape->indirect_entries);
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
