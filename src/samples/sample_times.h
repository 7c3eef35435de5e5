// When the samples of a tally were taken, by interval, for the profile's timeline.
//
// Samples come in nearly any order. Each row of costs gathers those of one interval, and logs them
// when one of another interval comes, so a hot row is logged about once for each interval.
#pragma once

#include "profile/timeline.h"

// All zero at first.
typedef struct {
    IntervalLog log;           // its keys are those of sample_times_series()
    uint64_t now, first, last; // in nanoseconds: of the current sample, and of all so far
    bool is_abandoned;         // there will be no timeline
} SampleTimes;

// What a row has that is not logged yet. All zero at first.
typedef struct {
    uint64_t time, cost, samples;
} UnloggedSamples;

// Comes before each sample's costs. A time of 0 or UINT64_MAX is unknown, and abandons the times.
void sample_times_set_now(SampleTimes *times, uint64_t time_ns);

void sample_times_add(SampleTimes *times, uint32_t row, UnloggedSamples *unlogged, uint64_t cost);

// Frees all that it holds.
void sample_times_abandon(SampleTimes *times);

// A timeline with the series of this many rows, and with all that has been logged; or NULL. The
// caller adds each row's rest with sample_times_log(), and then its links and terms.
ProfileTimeline *sample_times_timeline(const SampleTimes *times, uint32_t row_count);
void sample_times_log(IntervalLog *log, uint32_t row, const UnloggedSamples *unlogged);

// The series of a row's costs, or of its numbers of samples.
static inline uint32_t sample_times_series(uint32_t row, bool of_samples) {
    return 2 * row + of_samples;
}
