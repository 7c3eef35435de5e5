// What repeated measurements, such as wall times, say about a difference. All intervals are 95%
// confidence intervals, and take the runs to be independent.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    double median, deviation;
    uint32_t count;
} SampleSummary;

// Of at least one value.
SampleSummary statistics_summarise(const double *values, size_t count);

// New divided by old. With a single run on a side, the interval is from 0 to infinity.
typedef struct {
    double value, low, high;
} Ratio;

// For runs that were made apart: Welch's interval, for the ratio of the medians.
Ratio statistics_ratio(SampleSummary old, SampleSummary new);

// For interleaved runs, where old[i] and new[i] are positive and were made together: the geometric
// mean of the pairs' ratios. What slows both runs of a pair alike does not widen its interval.
Ratio statistics_paired_ratio(const double *old, const double *new, size_t count);
