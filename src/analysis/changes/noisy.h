// The changes of a noisy series, for changes.c.
#pragma once

#include "analysis/changes/change.h"

#include <glib.h>

// Appends them to `changes`, in order. All are steps.
void changes_find_in_noise(const double *values, size_t count, double least_share, GArray *changes);
