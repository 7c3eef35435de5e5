#include "model/branch/cachegrind_predictor.h"

#include "model/vectors/lanes.h"

// A branch's *key* is the index in `steps_left` of the steps towards what it did:
//
//     [ the address's low bits | this outcome | the outcomes before it ]
enum {
    HISTORY_BITS = CACHEGRIND_HISTORY_BITS,
    KEY_TAKEN = 1 << HISTORY_BITS,
    OUTCOMES_MASK = 2 * KEY_TAKEN - 1,
    ADDRESS_MASK = (CACHEGRIND_COUNTERS >> HISTORY_BITS) - 1,
    MOST_STEPS = 3,
    SLICE_BRANCHES = 512, // whose keys are made in one go, and stay in the host's first-level cache
};

// The outcomes of a vector of branches go on top of the history, and each lane shifts out its own
// eight. Returns the history as it is after these branches.
static uint32_t find_keys(uint32_t history, const BranchRun *runs, size_t count, uint32_t *keys) {
    uint32_t outcomes = history;
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i += LANES, history = outcomes >> LANES) {
        Lanes own = lanes_load(runs + i);
        outcomes = history | lanes_with(own, RUN_TAKEN) << HISTORY_BITS;
        lanes_store(keys + i, (own >> RUN_SLOT_SHIFT & ADDRESS_MASK) << (HISTORY_BITS + 1) |
                                  (lanes_all(outcomes) >> lane_numbers() & OUTCOMES_MASK));
    }
    size_t last_vector_lanes = (count - 1) % LANES + 1;
    return outcomes >> last_vector_lanes & (KEY_TAKEN - 1);
}

// Returns how many of the branches are mispredicted.
static uint64_t train(uint8_t *steps_left, const uint32_t *keys, const BranchRun *runs,
                      size_t count, BranchLists *lists) {
    uint64_t misses = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        unsigned steps = steps_left[keys[i]];
        if (!UNLIKELY(steps)) continue;
        steps_left[keys[i]] = (uint8_t)(steps - 1);
        steps_left[keys[i] ^ KEY_TAKEN] = (uint8_t)(MOST_STEPS - (steps - 1));
        unsigned missed = steps / 2;
        misses += missed;
        branch_lists_note(lists, runs[i], missed);
    }
    return misses;
}

// Every counter starts as surely not taken.
static void fill_counters(CachegrindPredictor *predictor) {
    for (size_t key = KEY_TAKEN; key < 2 * CACHEGRIND_COUNTERS; key += 2 * KEY_TAKEN)
        memset(predictor->steps_left + key, MOST_STEPS, KEY_TAKEN);
    predictor->has_begun = true;
}

static uint64_t predict_conditionals(CachegrindPredictor *predictor, BranchLists *lists) {
    if (!predictor->has_begun) fill_counters(predictor);
    const BranchRun *runs = lists->conditionals;
    uint64_t misses = 0;
    for (size_t left = lists->counts.conditionals, count; left; left -= count) {
        uint32_t keys[SLICE_BRANCHES];
        count = left < SLICE_BRANCHES ? left : SLICE_BRANCHES;
        predictor->history = find_keys(predictor->history, runs, count, keys);
        misses += train(predictor->steps_left, keys, runs, count, lists);
        runs += count;
    }
    return misses;
}

static uint64_t predict_indirects(CachegrindPredictor *predictor, BranchLists *lists) {
    uint64_t misses = 0;
    for (size_t i = 0, count = lists->counts.indirects; i < count; i++) {
        uint32_t run = lists->indirects[i], target = lists->indirect_targets[i];
        uint32_t *last = &predictor->targets[run >> RUN_SLOT_SHIFT];
        misses += *last != target;
        branch_lists_note(lists, run, *last != target);
        *last = target;
    }
    return misses;
}

void IN_THIS_FORM(cachegrind_predictor_run)(CachegrindPredictor *predictor, BranchLists *lists,
                                            SimCounts *counts) {
    counts->of[SIM_CONDITIONAL_MISSES] += predict_conditionals(predictor, lists);
    counts->of[SIM_INDIRECT_MISSES] += predict_indirects(predictor, lists);
}
