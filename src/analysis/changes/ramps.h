// Tells drift from steps in a noisy series, for changes.c.
//
// The search for steps cuts a slope into a staircase, and each stair would blame an innocent
// commit. So neighbouring steps are replaced by a *ramp* where that fits the values better: one
// level, a straight line, and another level.
#pragma once

#include "analysis/changes/change.h"

#include <glib.h>

typedef struct {
    Change drift;
    size_t first_step,
        last_step; // the indices of the values at which the steps that it replaces lie
} Ramp;

// The ramps that explain some of `steps`, in order. `steps` has every Change of the values, in
// order, and only those of the kind CHANGE_STEP are replaced. `noise` is a standard deviation.
GArray *ramps_find(const double *values, size_t count, double noise, const GArray *steps);
