// A histogram of one instruction's reuse distances (reuse.h), in lines or in pages. A cache with
// LRU replacement holds a line if its distance is below the cache's size, so this tells where the
// instruction's data would be in a cache of any size, or if the data were of another size.
#pragma once

#include <stdint.h>

enum { DISTANCE_BINS_IN_OCTAVE = 4, DISTANCE_BINS = 28 * DISTANCE_BINS_IN_OCTAVE };

typedef struct {
    float weights[DISTANCE_BINS]; // the last is for first uses
} Distances;

// The distance of a first use is 0.
void distances_add(Distances *distances, uint64_t distance, float weight);
void distances_merge(Distances *sum, const Distances *part);

// The distance at this quantile, from 0 to 1, of those that are at least `least`. First uses are
// infinitely far. If there are none that far, it is `least`.
double distances_quantile(const Distances *distances, double least, double quantile);
