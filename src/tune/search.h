// Looks for the setting of least cost, where costs have no noise.
#pragma once

#include "tune/judge.h"

// Returns the best. Unless the judge ends it, the search ends when it has long found nothing
// better.
const Setting *search_run(FlagSpace *space, const Judge *judge, uint32_t seed);
