// The counts of a run in which only some of the program counts, such as one region.
#pragma once

#include "engine/simulation.h"

// All zero at first. For one caller at a time.
typedef struct {
    SimCounts total;
    GHashTable *by_thread; // SimThread.order -> SimCounts; or NULL
} RestrictedCounts;

// Once for each thread, when it ends.
void restricted_counts_add(RestrictedCounts *restricted, const SimThread *thread,
                           const SimCounts *counts);

// Puts them in place of the result's own, in total and for each of its threads.
void restricted_counts_apply(const RestrictedCounts *restricted, SimResult *result);

void restricted_counts_clear(RestrictedCounts *restricted);
