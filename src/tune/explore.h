// A genetic search, which breeds settings from the best so far. It is meant for costs on the clock.
// There a flag acts mostly by moving code about, so no flag is good or bad by itself, and bold
// moves find more than the careful ones of search.h.
#pragma once

#include "tune/judge.h"

// Starts from the `known` Settings, which the judge has measured and which begin with the base.
// Unless the judge ends it, it ends when it has long found nothing better.
void explore_run(const GPtrArray *known, const Judge *judge, uint32_t seed);

// A cost with a small penalty for each choice, so that of two equals the shorter is preferred.
double explore_score(const Setting *setting, double cost);
