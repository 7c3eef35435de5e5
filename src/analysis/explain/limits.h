// How much of an instruction's work is due to each thing that can limit it, by the profile's table
// of limits. model/timing/limit_timer.h defines them.
#pragma once

#include "analysis/explain/spots.h"

// Cycles, in the whole run. The rest of the work is due to the core's width and its front end.
typedef struct {
    double forwarding, slow, chain;
} WorkLosses;

static inline bool profile_has_limits(const Profile *profile) {
    return profile->limits.count > 1 || profile_limit(profile, 0)->runs;
}

static inline double spot_runs(const Spot *spot) {
    return spot->facts[FACT_INSTRUCTIONS];
}

// A cost or a latency of the spot's ProfileLimit, as cycles in the whole run.
static inline double spot_scale_up(const Spot *spot, uint64_t hundredths) {
    return ratio((double)hundredths / 100, (double)spot->limit->runs) * spot_runs(spot);
}

// Adds the spot's losses. One that was seldom timed loses as much as all such do on average.
void work_losses_add(WorkLosses *sum, const Spots *spots, const Spot *spot);

// The losses come from a smaller sample than the work does. This makes them fit into the work of
// the same instructions, whose sum is `sum`. Returns the factor by which they have shrunk.
double work_losses_fit(WorkLosses *losses, const Spots *spots, const Spot *sum);
