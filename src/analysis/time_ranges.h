// Reads the ranges of --time, as perf spells them, and finds the intervals that they stand for.
//
//     0%-10%,30%-40%     percentages of the axis
//     10%/2,10%/5        the second and the fifth tenth
//     1.5,2.5 7,         START,STOP on the axis, with spaces between ranges; either may be left out
#pragma once

#include "profile/timeline.h"

typedef struct {
    bool has[INTERVAL_LOG_MAX_INTERVALS];
} IntervalSet;

// An interval belongs to the range that has its middle, so ranges that meet share none and miss
// none. A range that is too short to have any gets the interval around its own middle.
bool time_ranges_choose(const ProfileTimeline *timeline, const char *text, IntervalSet *chosen,
                        GError **error);

// The value of --time that chooses exactly the intervals from `first` to before `end`, or those of
// the set. The caller frees it.
char *time_range_text(const ProfileTimeline *timeline, uint32_t first, uint32_t end);
char *time_ranges_text(const ProfileTimeline *timeline, const IntervalSet *chosen);

// Where an interval starts, as START is typed, with enough digits to tell it from its neighbours.
char *time_boundary_text(const ProfileTimeline *timeline, uint32_t interval);

// What the axis measures, such as "seconds of estimated processor time".
const char *time_axis_words(const ProfileTimeline *timeline);

// The profile's timeline. It is an error if it has none.
const ProfileTimeline *time_axis_of(Profile *profile, GError **error);
