// One step of a series to a new level.
#pragma once

#include <math.h>
#include <stddef.h>

typedef struct {
    size_t index;         // of the first value at the new level
    double before, after; // the levels next to it
} Change;

// How far `after` is above `before`, as a share of it. Infinite for a step away from 0.
static inline double change_share(double before, double after) {
    return after == before ? 0 : (after - before) / fabs(before);
}
