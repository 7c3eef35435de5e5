// Finds where a series of benchmark results moves to a new level.
// docs/internals/change-detection.md has the method.
//
// In an exact series every jump of some size is a change, and so are smaller moves that add up to
// that size. In a noisy one, the ranks of the values on either side must differ by more than chance
// explains; ranks are what keeps outliers and a second mode from counting. Time is linear in the
// length of the series.
#pragma once

#include "analysis/changes/change.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    bool is_repeatable; // the same commit would give the same value again, as in a simulation
    double least_share; // no smaller change is reported; negative for the default
    // For each value, whether something outside the series changed just before it; or NULL. A move
    // there is no part of any drift in an exact series.
    const bool *is_break;
} ChangeSettings;

// The changes among finite values, in order, as Change.
GArray *changes_find(const double *values, size_t count, ChangeSettings settings);
