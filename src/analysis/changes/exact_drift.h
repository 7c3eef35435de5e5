// The drift of a series that has no noise, for changes.c.
#pragma once

#include "analysis/changes/change.h"

#include <glib.h>
#include <stdbool.h>

// Appends each stretch over which the series' moves add up to `least_share`, which is above 0. The
// move to a value for which `is_left_out` holds does not count.
void drift_find_exact(const double *values, size_t count, const bool *is_left_out,
                      double least_share, GArray *changes);
