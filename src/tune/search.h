// Looks for the setting of least cost. It runs nothing itself, and with the same seed, width and
// costs it asks for the same settings in the same order.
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

// A search gives up after this many moves in a row that lead nowhere new, or after
// search_patience() trials without a gain.
enum { SEARCH_MAX_REPEATS = 200 };
static inline size_t search_patience(size_t option_count) {
    return 20 + 4 * option_count;
}

// Returns the best. Unless the judge ends it, the search ends when it has long found nothing
// better.
const Setting *search_run(FlagSpace *space, const Judge *judge, uint32_t seed);

// Drops choices for as long as the cost does not rise; from a rejected setting, for as long as it
// stays rejected. Returns false if the judge ended that early.
bool search_reduce(const Judge *judge, const Setting **setting);
