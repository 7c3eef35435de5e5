// The tagged tables and the return stack, each in a tight loop over its own list of branches.
#include "model/core_state.h"
#include "model/kernels/vectors.h"

// Turns the new footprints into running hashes. Within a vector, each lane adds the one before,
// then the one two before, and so on.
static void hash_path(const TaggedPredictor *predictor, SortedBranches *sorted) {
    size_t kept_bytes = (CPU_MAX_HISTORY + 1) * sizeof *sorted->path, taken = sorted->counts.taken;
    memcpy(sorted->path, predictor->path, kept_bytes);
    uint32_t *new = sorted->path + CPU_MAX_HISTORY + 1, powers[LANES] = {PATH_MULTIPLIER};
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
    memcpy(predictor->path, sorted->path + taken, kept_bytes);
}

// A key's top bits are an index, and its low ones a tag.
static void make_keys(const Core *core, SortedBranches *sorted) {
    ptrdiff_t lengths[CPU_TAGGED_TABLES];
    Lanes weights[CPU_TAGGED_TABLES];
    for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
        lengths[table] = core->model->predictor.history[table];
        weights[table] = lanes_all(core->tagged.history_weights[table]);
    }
    for (size_t i = 0, count = sorted->counts.groups; i < count; i++) {
        size_t first = sorted->conditionals_before[i];
        const uint32_t *newest = sorted->path + CPU_MAX_HISTORY + sorted->taken_before[i];
        Lanes ranks = lanes_load(sorted->conditionals.ranks + first) - sorted->taken_before[i];
        Lanes keys =
            lanes_load(sorted->conditionals.hashes + first) + lanes_pick(lanes_load(newest), ranks);
#pragma GCC unroll 4
        for (int table = 0; table < CPU_TAGGED_TABLES; table++)
            lanes_store(sorted->keys[table] + first,
                        keys - lanes_pick(lanes_load(newest - lengths[table]), ranks) *
                                   weights[table]);
    }
}

ALWAYS_INLINE uint32_t indirect_key(const Core *core, const SortedBranches *sorted, size_t index,
                                    int table) {
    const uint32_t *newest = sorted->path + CPU_MAX_HISTORY + sorted->indirects.ranks[index];
    return sorted->indirects.hashes[index] + *newest -
           *(newest - core->model->predictor.history[table]) * core->tagged.history_weights[table];
}

ALWAYS_INLINE void *choose_entry(uint32_t difference, uint32_t tag_mask, void *shorter, void *own) {
    return (void *)choose(difference, tag_mask, (uintptr_t)shorter, (uintptr_t)own);
}

// Counters are 3-bit and signed: 0 to 3 say taken, and 7 (-1) down to 4 (-4) not taken.
enum { COUNTER_MASK = 7, TAG_MASK = 0xffff & ~COUNTER_MASK, WEAK_TAKEN = 0, WEAK_NOT_TAKEN = 7 };

ALWAYS_INLINE bool says_taken(unsigned entry) {
    return !(entry & 4);
}

// One step towards the outcome.
ALWAYS_INLINE uint16_t trained(unsigned entry, bool taken) {
    // A digit for each counter, from 7 down to 0: the bits that change if taken, then if not.
    const uint64_t flips = UINT64_C(0x7131013113101317);
    return (uint16_t)(entry ^ (flips >> (4 * (entry & COUNTER_MASK) + 32U * taken) & COUNTER_MASK));
}

// Takes the first weak entry with a longer history; or, if there is none, weakens them all.
// It has no branch, since the host could not predict one.
ALWAYS_INLINE void allocate_counter(uint16_t *const entries[], const uint32_t keys[], unsigned from,
                                    bool taken) {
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
        uint32_t fresh = (keys[table] & TAG_MASK) | (WEAK_NOT_TAKEN & (taken - 1U));
        uintptr_t kept = choose(weakened, 1U << table, trained(entry, !says_taken(entry)), entry);
        *entries[table] = (uint16_t)choose(replaced, 1U << table, fresh, kept);
    }
}

typedef struct {
    uint16_t *tables[CPU_TAGGED_TABLES], *own;
    unsigned index_shift;
} Counters;

// The provider is the entry with the longest history whose tag matches, or the branch's own
// counter.
ALWAYS_INLINE uint16_t *find_counters(const Counters *counters, const SortedBranches *sorted,
                                      size_t index, uint16_t *entries[], uint32_t keys[]) {
    uint16_t *provider = &counters->own[sorted->conditionals.places[index] >> PLACE_SLOT_SHIFT];
#pragma GCC unroll 4
    for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
        keys[table] = sorted->keys[table][index];
        entries[table] = counters->tables[table] + (keys[table] >> counters->index_shift);
        provider = choose_entry(*entries[table] ^ keys[table], TAG_MASK, provider, entries[table]);
    }
    return provider;
}

// Apart, and finding its entries again, so that the loop need not keep them.
static __attribute__((noinline)) void learn_from_miss(const Counters *counters,
                                                      CoreScratch *scratch, size_t index) {
    uint16_t *entries[CPU_TAGGED_TABLES];
    uint32_t keys[CPU_TAGGED_TABLES], place = scratch->sorted.conditionals.places[index];
    uint16_t *provider = find_counters(counters, &scratch->sorted, index, entries, keys);
    unsigned from = 0;
#pragma GCC unroll 4
    for (unsigned table = 0; table < CPU_TAGGED_TABLES; table++)
        from += (entries[table] == provider) * (table + 1);
    allocate_counter(entries, keys, from, place & PLACE_TAKEN);
    note_mispredicted(scratch, place & PLACE_POSITION, true);
}

// Returns whether the counter changed. `shared` is where `counters` came from.
ALWAYS_INLINE bool predict_one(const Counters *counters, const Counters *shared,
                               CoreScratch *scratch, size_t index, uint64_t *misses) {
    uint32_t place = scratch->sorted.conditionals.places[index], keys[CPU_TAGGED_TABLES];
    bool taken = place & PLACE_TAKEN;
    if (UNLIKELY(place & PLACE_JUST_VARIED)) {
        counters->own[place >> PLACE_SLOT_SHIFT] = taken ? WEAK_TAKEN : WEAK_NOT_TAKEN;
        return true;
    }
    uint16_t *entries[CPU_TAGGED_TABLES];
    uint16_t *provider = find_counters(counters, &scratch->sorted, index, entries, keys);
    unsigned entry = *provider;
    uint16_t after = *provider = trained(entry, taken);
    if (UNLIKELY(says_taken(entry) != taken)) {
        ++*misses;
        learn_from_miss(shared, scratch, index);
    }
    return after != entry;
}

// Returns the first branch whose counter is not as sure as it can be of what happened. With no
// store to wait for, the host runs many of these at once.
static __attribute__((noinline)) size_t skip_sure(const Counters *shared,
                                                  const SortedBranches *sorted, size_t index) {
    enum { SURE_NOT_TAKEN = 4 }; // sure taken is one less
    const Counters counters = *shared;
    for (;; index++) {
        uint32_t place = sorted->conditionals.places[index];
        uintptr_t counter = counters.own[place >> PLACE_SLOT_SHIFT];
#pragma GCC unroll 4
        for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
            uint32_t key = sorted->keys[table][index];
            uint32_t entry = counters.tables[table][key >> counters.index_shift];
            counter = choose(entry ^ key, TAG_MASK, counter, entry);
        }
        uintptr_t seen = (counter & COUNTER_MASK) * PLACE_TAKEN + (place & PLACE_TAKEN);
        if (UNLIKELY(place & PLACE_JUST_VARIED)) return index;
        if (UNLIKELY(seen != SURE_NOT_TAKEN * (uintptr_t)PLACE_TAKEN)) return index;
    }
}

static __attribute__((noinline)) uint64_t predict_conditionals(Core *core, CoreScratch *scratch) {
    // Skipping pays only where it seldom stops: the last batch tells.
    enum { SKIPS_FOR_EACH_STOP = 12 };
    SortedBranches *sorted = &scratch->sorted;
    Counters shared = {
        .own = core->tagged.own_counters,
        .index_shift = 32 - (unsigned)__builtin_ctz(core->model->predictor.tagged_entries),
    };
    memcpy(shared.tables, core->tagged.counters, sizeof shared.tables);
    const Counters counters = shared;
    uint64_t misses = 0, changes = 0;
    const size_t count = sorted->counts.conditionals;
    sorted->conditionals.places[count] = PLACE_JUST_VARIED;
    if (core->tagged.is_mostly_sure) {
        for (size_t i = 0; (i = skip_sure(&shared, sorted, i)) < count; i++)
            changes += predict_one(&counters, &shared, scratch, i, &misses);
    } else {
        for (size_t i = 0; i < count; i++)
            changes += predict_one(&counters, &shared, scratch, i, &misses);
    }
    core->tagged.is_mostly_sure =
        changes * SKIPS_FOR_EACH_STOP < count &&
        optimisation_on(core->settings.disabled, OPTIMISATION_SURE_BRANCHES);
    return misses;
}

static void allocate_target(IndirectEntry *const entries[], const uint32_t keys[], int from,
                            uint32_t target) {
    for (int table = from; table < CPU_TAGGED_TABLES; table++) {
        if (entries[table]->confident) continue;
        *entries[table] = (IndirectEntry){target, (uint16_t)keys[table], false};
        return;
    }
    for (int table = from; table < CPU_TAGGED_TABLES; table++) entries[table]->confident = false;
}

static __attribute__((noinline)) uint64_t predict_indirects(const Core *core,
                                                            CoreScratch *scratch) {
    const TaggedPredictor *predictor = &core->tagged;
    const SortedBranches *sorted = &scratch->sorted;
    const unsigned index_shift =
        32 - (unsigned)__builtin_ctz(core->model->predictor.indirect_entries);
    uint64_t misses = 0;
    for (size_t i = 0; i < sorted->counts.indirects; i++) {
        uint32_t place = sorted->indirects.places[i], target = sorted->indirect_targets[i];
        uint32_t keys[CPU_TAGGED_TABLES];
        IndirectEntry base = {.target = predictor->last_targets[place >> PLACE_SLOT_SHIFT]};
        predictor->last_targets[place >> PLACE_SLOT_SHIFT] = target;
        if (UNLIKELY(place & PLACE_JUST_VARIED)) continue;
        IndirectEntry *entries[CPU_TAGGED_TABLES], *provider = &base;
#pragma GCC unroll 4
        for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
            keys[table] = indirect_key(core, sorted, i, table);
            entries[table] = predictor->indirect[table] + (keys[table] >> index_shift);
            provider = choose_entry(entries[table]->tag ^ keys[table], UINT16_MAX, provider,
                                    entries[table]);
        }
        if (!UNLIKELY(provider->target != target)) {
            provider->confident = true;
            continue;
        }
        misses++;
        note_mispredicted(scratch, place & PLACE_POSITION, true);
        if (!provider->confident) provider->target = target;
        provider->confident = false;
        int from = CPU_TAGGED_TABLES;
        while (from > 0 && entries[from - 1] != provider) from--;
        allocate_target(entries, keys, from, target);
    }
    return misses;
}

static __attribute__((noinline)) uint64_t predict_returns(Core *core, CoreScratch *scratch) {
    const SortedBranches *sorted = &scratch->sorted;
    uint32_t *stack = core->tagged.return_stack;
    const uint32_t size = core->model->predictor.return_stack;
    uint32_t top = core->tagged.return_top;
    uint64_t misses = 0;
    for (size_t i = 0, count = sorted->counts.stack_moves; i < count; i++) {
        // No branch, since calls and returns come in no simple order. A return writes to the spare.
        uint32_t place = sorted->stack_moves[i], address = sorted->stack_addresses[i];
        uintptr_t wrong = choose(place, PLACE_RETURNS, stack[top] ^ address, 0);
        top += (uint32_t)choose(place, PLACE_RETURNS, size - 1, 1);
        top = top < top - size ? top : top - size;
        stack[choose(place, PLACE_RETURNS, size, top)] = address;
        if (!UNLIKELY(wrong)) continue;
        misses++;
        note_mispredicted(scratch, place & PLACE_POSITION, true);
    }
    core->tagged.return_top = top;
    return misses;
}

void KERNEL(predict_branches)(Core *core, CoreScratch *scratch, const Batch *batch,
                              SimCounts *counts) {
    (void)batch;
    hash_path(&core->tagged, &scratch->sorted);
    make_keys(core, &scratch->sorted);
    counts->of[SIM_CONDITIONAL_MISSES] += predict_conditionals(core, scratch);
    counts->of[SIM_INDIRECT_MISSES] += predict_indirects(core, scratch);
    counts->of[SIM_RETURN_MISSES] += predict_returns(core, scratch);
}
