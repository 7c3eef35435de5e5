// The predictor that Cachegrind's manual describes: 2-bit counters chosen by a branch's address and
// the last outcomes, and the last target of each indirect branch. Returns always hit.
//
// All that does not depend on a counter is worked out a vector at a time, which leaves a load, a
// shift and a store for each branch.
#include "model/core_state.h"
#include "model/kernels/vectors.h"

enum { HISTORY_BITS = 7, HISTORY_MASK = (1 << HISTORY_BITS) - 1, SLICE = 512 };
enum { ADDRESS_MASK = (CACHEGRIND_COUNTERS >> HISTORY_BITS) - 1 };

// A counter is kept as 8 times its value, which is the shift that finds its next state in a *rule*.
// The bit above tells whether it has just mispredicted.
enum { STATE_BITS = 31, MISSED = 0x80 };
#define RULE(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (uint32_t)(d) << 24)
#define RULE_IF_TAKEN RULE(8 | MISSED, 16 | MISSED, 24, 24)
#define RULE_IF_NOT_TAKEN RULE(0, 0, 8 | MISSED, 16 | MISSED)

// `history` has the latest outcome on top. Returns it as it is after these branches.
static uint32_t find_counters(uint32_t history, const uint32_t *places, size_t count,
                              uint32_t *indices, uint32_t *rules) {
    for (size_t i = 0; i < count; i += LANES) {
        Lanes own = lanes_load(places + i), taken = (Lanes)((own & PLACE_TAKEN) != 0);
        history |= lanes_with(own, PLACE_TAKEN) << HISTORY_BITS;
        Lanes histories = lanes_all(history) >> lane_numbers() & HISTORY_MASK;
        lanes_store(indices + i,
                    (own >> PLACE_SLOT_SHIFT & ADDRESS_MASK) << HISTORY_BITS | histories);
        lanes_store(rules + i, (taken & (RULE_IF_TAKEN ^ RULE_IF_NOT_TAKEN)) ^ RULE_IF_NOT_TAKEN);
        history = history >> (count - i < LANES ? count - i : LANES) & HISTORY_MASK;
    }
    return history;
}

// Leaves each branch's counter, as it has become, in `states`.
static void train(CachegrindPredictor *predictor, const uint32_t *places, size_t count,
                  uint8_t *states) {
    uint32_t indices[SLICE], rules[SLICE];
    uint8_t *counters = predictor->counters;
    predictor->history = find_counters(predictor->history, places, count, indices, rules);
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        size_t index = indices[i];
        states[i] = counters[index] = (uint8_t)(rules[i] >> (counters[index] & STATE_BITS));
    }
}

static uint64_t predict_conditionals(CachegrindPredictor *predictor, Scratch *scratch) {
    const uint32_t *places = scratch->sorted.conditionals.places;
    const size_t count = scratch->sorted.counts.conditionals;
    uint8_t states[STRETCH_MAX_BLOCKS + 64];
    for (size_t from = 0; from < count; from += SLICE)
        train(predictor, places + from, count - from < SLICE ? count - from : SLICE, states + from);
    memset(states + count, 0, 64);
    uint64_t misses = 0;
    for (size_t from = 0; from < count; from += 64) {
        uint64_t missed = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < 64; i += sizeof(Lanes))
            missed |= bytes_with_top_bit(states + from + i) << i;
        for (; missed; missed &= missed - 1, misses++)
            note_mispredicted(
                scratch, places[from + (size_t)__builtin_ctzll(missed)] & PLACE_POSITION, true);
    }
    return misses;
}

static uint64_t predict_indirects(CachegrindPredictor *predictor, Scratch *scratch) {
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

void KERNEL(predict_simply)(Core *core, Scratch *scratch, const Stretch *stretch,
                            SimCounts *counts) {
    (void)stretch;
    counts->of[SIM_CONDITIONAL_MISSES] += predict_conditionals(&core->cachegrind, scratch);
    counts->of[SIM_INDIRECT_MISSES] += predict_indirects(&core->cachegrind, scratch);
}
