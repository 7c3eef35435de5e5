// Divides the costs of sites and paths among the intervals of a timeline, a row at a time. The
// intervals of a row add up to it exactly. profile/timeline.h says what decides their shares.
#pragma once

#include "profile/timeline.h"

typedef struct TimeShares TimeShares;

// The profile must have its timeline, and the rows of the table.
TimeShares *time_shares_new(const Profile *profile, TimelineTable table);
void time_shares_free(TimeShares *shares);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimeShares, time_shares_free)

// The intervals from `first` to before `end`.
typedef struct {
    uint32_t first, end;
} IntervalSpan;

// Makes this the current row. It has no costs outside the span that is returned.
IntervalSpan time_shares_go_to(TimeShares *shares, uint32_t row);

// Divides what the current row has in a column. It writes only the intervals of the row's span.
void time_shares_divide(const TimeShares *shares, uint32_t column, uint64_t whole,
                        uint64_t by_interval[INTERVAL_LOG_MAX_INTERVALS]);

// The origin of the sites' shares of an event with this origin. They are estimates unless they are
// what was counted in each interval.
Origin time_shares_origin(const ProfileTimeline *timeline, uint32_t event, Origin origin);
