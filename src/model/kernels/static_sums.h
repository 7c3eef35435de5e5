// Adds up the static counts of blocks, a vector of CoreFlows at a time.
#pragma once

#include "model/event.h"
#include "model/kernels/vectors.h"

// Sums of words shifted right by a field at a time. They wrap, but their differences are exact.
typedef struct {
    Lanes counts[4], kinds[4];
} Sums;

// `counts` and `facts` are a CoreFlow's last two words.
ALWAYS_INLINE void sums_add(Sums *sums, Lanes counts, Lanes facts) {
#pragma GCC unroll 4
    for (unsigned field = 0; field < 4; field++) {
        sums->counts[field] += counts >> 8 * field;
        sums->kinds[field] += (facts & 15) >> field;
    }
}

ALWAYS_INLINE void sums_finish(const Sums *sums, SimCounts *counts) {
    counts->of[SIM_INSTRUCTIONS] += lanes_sum(sums->counts[0] - (sums->counts[1] << 8));
    counts->of[SIM_LOADS] += lanes_sum(sums->counts[1] - (sums->counts[2] << 8));
    counts->of[SIM_STORES] += lanes_sum(sums->counts[2] - (sums->counts[3] << 8));
    counts->of[SIM_BRANCHES] += lanes_sum(sums->kinds[0] - 2 * sums->kinds[1]);
    counts->of[SIM_CONDITIONALS] += lanes_sum(sums->kinds[1] - 2 * sums->kinds[2]);
    counts->of[SIM_INDIRECTS] += lanes_sum(sums->kinds[2] - 2 * sums->kinds[3]);
    counts->of[SIM_RETURNS] += lanes_sum(sums->kinds[3]);
}
