// Breeds settings from the best so far. It is for the clock, on which a flag acts mostly by moving
// code about: no flag is good or bad by itself, so bold moves find more than search.h's careful
// ones. Like that, it runs nothing itself, and repeats itself given the same seed and costs.
#pragma once

#include "tune/search.h"

// Starts from the `known` Settings, which the judge has measured and which begin with the base.
// Unless the judge ends it, it ends when it has long found nothing better.
void explore_run(const GPtrArray *known, const Judge *judge, uint32_t seed);

// A cost with a small charge for each choice, so that of two equals the shorter is preferred.
double explore_score(const Setting *setting, double cost);
