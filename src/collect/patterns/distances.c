#include "collect/patterns/distances.h"

#include <glib.h>
#include <math.h>

enum { FIRST_USES = DISTANCE_BINS - 1 };

static int bin_of(double distance) {
    const int bin = (int)(DISTANCE_BINS_IN_OCTAVE * log2(MAX(distance, 1)));
    return MIN(bin, FIRST_USES - 1);
}

void distances_add(Distances *distances, uint64_t distance, float weight) {
    distances->weights[distance ? bin_of((double)distance) : FIRST_USES] += weight;
}

void distances_merge(Distances *sum, const Distances *part) {
    for (int bin = 0; bin < DISTANCE_BINS; bin++) sum->weights[bin] += part->weights[bin];
}

double distances_quantile(const Distances *distances, double least, double quantile) {
    const int first = bin_of(least);
    float left = 0;
    for (int bin = first; bin < DISTANCE_BINS; bin++) left += distances->weights[bin];
    if (left <= 0) return least;
    left *= (float)quantile;
    for (int bin = first; bin < FIRST_USES; bin++) {
        const float weight = distances->weights[bin];
        if (left < weight) return exp2((bin + (double)(left / weight)) / DISTANCE_BINS_IN_OCTAVE);
        left -= weight;
    }
    return INFINITY;
}
