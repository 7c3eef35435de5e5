// One move of a series to a new level.
#pragma once

#include <math.h>
#include <stddef.h>

typedef enum {
    CHANGE_STEP,
    CHANGE_AT_BREAK, // a step at one of the breaks that ChangeSettings names
    CHANGE_DRIFT,    // it is spread over many values
} ChangeKind;

typedef struct {
    size_t index; // of the first value at the new level
    // The levels next to it. Where a drift has steps within it, they are taken out of `before`.
    double before, after;
    ChangeKind kind;
    size_t drift_start; // the last value at the old level
    size_t drift_seen;  // the last value with which a drift grew by enough to be news
} Change;

// How far `after` is above `before`, as a share of it. Infinite for a step away from 0.
static inline double change_share(double before, double after) {
    return after == before ? 0 : (after - before) / fabs(before);
}
