// The code around one instruction, for rules that look further than at what they have blamed.
#pragma once

#include "analysis/explain/spots.h"

typedef struct {
    const Spot *first, *last;
    bool is_loop; // else it is the whole function
} SpotRange;

SpotRange enclosing_loop(const Spots *spots, const Spot *spot);
