// The predictor that Cachegrind's manual describes: 2-bit counters chosen by a branch's address and
// the last outcomes, and the last target of each indirect branch. Returns always hit.
//
// Most branches find their counter as sure of their outcome as it can be, and change nothing. So a
// counter is kept as two *doubts*, its distances from being sure of each outcome, and a branch's
// *key* is the index of the doubt of what it did.
#include "model/core_state.h"
#include "model/kernels/vectors.h"

enum { HISTORY_BITS = 7, KEY_TAKEN = 1 << HISTORY_BITS, OUTCOME_MASK = 2 * KEY_TAKEN - 1 };
enum { ADDRESS_MASK = (CACHEGRIND_COUNTERS >> HISTORY_BITS) - 1 };
enum { MOST_DOUBT = 3, SLICE = 512 };

// `history` has the latest outcome on top. Returns it as it is after these branches.
static uint32_t find_keys(uint32_t history, const uint32_t *places, size_t count, uint32_t *keys) {
    uint32_t outcomes = history;
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i += LANES, history = outcomes >> LANES) {
        Lanes own = lanes_load(places + i);
        outcomes = history | lanes_with(own, PLACE_TAKEN) << HISTORY_BITS;
        lanes_store(keys + i, (own >> PLACE_SLOT_SHIFT & ADDRESS_MASK) << (HISTORY_BITS + 1) |
                                  (lanes_all(outcomes) >> lane_numbers() & OUTCOME_MASK));
    }
    return outcomes >> ((count - 1) % LANES + 1) & (KEY_TAKEN - 1);
}

// Returns how many of the branches are mispredicted.
static uint64_t train(uint8_t *doubts, const uint32_t *keys, const uint32_t *places, size_t count,
                      CoreScratch *scratch) {
    uint64_t misses = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        unsigned doubt = doubts[keys[i]];
        if (!UNLIKELY(doubt)) continue;
        doubts[keys[i]] = (uint8_t)(doubt - 1);
        doubts[keys[i] ^ KEY_TAKEN] = (uint8_t)(MOST_DOUBT - (doubt - 1));
        misses += doubt / 2;
        note_mispredicted(scratch, places[i] & PLACE_POSITION, doubt / 2);
    }
    return misses;
}

static uint64_t predict_conditionals(CachegrindPredictor *predictor, CoreScratch *scratch) {
    if (!predictor->has_begun)
        for (size_t key = KEY_TAKEN; key < 2 * CACHEGRIND_COUNTERS; key += 2 * KEY_TAKEN)
            memset(predictor->doubts + key, MOST_DOUBT, KEY_TAKEN);
    predictor->has_begun = true;
    const uint32_t *places = scratch->sorted.conditionals.places;
    uint64_t misses = 0;
    for (size_t left = scratch->sorted.counts.conditionals, count; left; left -= count) {
        uint32_t keys[SLICE];
        count = left < SLICE ? left : SLICE;
        predictor->history = find_keys(predictor->history, places, count, keys);
        misses += train(predictor->doubts, keys, places, count, scratch);
        places += count;
    }
    return misses;
}

static uint64_t predict_indirects(CachegrindPredictor *predictor, CoreScratch *scratch) {
    const SortedBranches *sorted = &scratch->sorted;
    uint64_t misses = 0;
    for (size_t i = 0, count = sorted->counts.indirects; i < count; i++) {
        uint32_t place = sorted->indirects.places[i], target = sorted->indirect_targets[i];
        uint32_t *last = &predictor->targets[place >> PLACE_SLOT_SHIFT];
        misses += *last != target;
        note_mispredicted(scratch, place & PLACE_POSITION, *last != target);
        *last = target;
    }
    return misses;
}

void KERNEL(predict_simply)(Core *core, CoreScratch *scratch, const Batch *batch,
                            SimCounts *counts) {
    (void)batch;
    counts->of[SIM_CONDITIONAL_MISSES] += predict_conditionals(&core->cachegrind, scratch);
    counts->of[SIM_INDIRECT_MISSES] += predict_indirects(&core->cachegrind, scratch);
}
