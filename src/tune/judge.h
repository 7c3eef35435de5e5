// How a search learns what settings cost. The searches (search.h, explore.h and reduce.h) run
// nothing themselves, so that they can be tested on made-up costs. With the same seed, width and
// costs, each asks for the same settings in the same order.
#pragma once

#include "tune/flag_space.h"

typedef struct {
    // Gives each setting's cost, which is INFINITY if it is rejected, or returns false to end the
    // search. Asking for a setting again must be cheap.
    bool (*measure)(void *data, const Setting *const *settings, size_t count, double *costs);
    void *data;
    unsigned width;   // how many settings it can measure at once
    double threshold; // costs that differ by no more than this share count as equal
} Judge;

// A search gives up after this many moves in a row that lead to no new setting.
enum { SEARCH_MAX_REPEATS = 200 };

// It also gives up after this many trials without a gain: a few for each choice that it has.
static inline size_t search_patience(size_t choice_count) {
    return 20 + 4 * choice_count;
}
