// What each interval of a profile's timeline cost, and which function had most of that.
#pragma once

#include "analysis/selection.h"
#include "profile/timeline.h"

typedef struct {
    uint64_t total;    // of the selection's threads and functions
    uint32_t function; // the heaviest, by its own cost; 0 if the total is
    uint64_t function_cost;
} IntervalTotal;

typedef struct {
    const ProfileTimeline *timeline;
    uint32_t event_count;
    Origin origins[PROFILE_MAX_EVENTS]; // of the intervals' counts, by event of the selection
    IntervalTotal totals[];             // by interval, then by event of the selection
} IntervalTotals;

// It is an error if the profile has no timeline. Free the result with g_free().
IntervalTotals *interval_totals_new(Profile *profile, const Selection *selection, GError **error);

static inline const IntervalTotal *interval_total(const IntervalTotals *totals, uint32_t interval,
                                                  uint32_t column) {
    return &totals->totals[interval * totals->event_count + column];
}
