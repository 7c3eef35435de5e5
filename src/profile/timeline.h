// When a profile's costs arose. The run is divided into intervals along an axis, and the timeline
// says how to divide the costs of each site and path among them. analysis/time_shares.h does that.
//
// It holds weights and no costs, so the intervals of a row always add up to that row exactly:
//
//     site or path <--link-- series: an amount in each interval
//                      |
//                   source --term--> column: an event's costs, its samples, or a path's count
//
// A series *places* its amounts in their intervals, in each column that its source has a term for.
// Whatever part of a row's cost is not placed follows the series of TIMELINE_RUNS, which say how
// often the row's code ran. A sampled profile places everything. A simulated one needs no more than
// the runs for the events that follow from the code, and places the heavier of its other costs.
#pragma once

#include "profile/interval_log.h"
#include "profile/profile.h"

typedef enum {
    AXIS_ESTIMATED_TIME, // in cycles, of all threads together
    AXIS_INSTRUCTIONS,   // of all threads together
    AXIS_SAMPLE_TIME,    // in nanoseconds, on the recording's clock
    AXIS_COUNT,
} TimelineAxis;

extern const char *const timeline_axis_names[AXIS_COUNT]; // as in the file, and in JSON

typedef enum { TIMELINE_SITES, TIMELINE_PATHS, TIMELINE_TABLE_COUNT } TimelineTable;

enum {
    // Columns are numbered as in a ProfileTable of costs. This one stands for ProfilePath.count.
    TIMELINE_COUNT_COLUMN = 2 * PROFILE_MAX_EVENTS,
    TIMELINE_COLUMNS,
    // Whoever fills the timeline may give any meaning to the other sources.
    TIMELINE_RUNS = 0,
    TIMELINE_SOURCES = 1 + TIMELINE_COLUMNS,
    TIMELINE_WHOLE_SHARE = 1 << 14,
};

// Gives a series to each of some neighbouring rows.
typedef struct {
    uint32_t table; // TimelineTable
    uint32_t first_row, row_count;
    uint32_t series, source;
    uint32_t share; // of the amounts, out of TIMELINE_WHOLE_SHARE
} TimelineLink;

// What an amount of 1 from a source adds to a column.
typedef struct {
    uint32_t source, column;
    double factor;
    bool is_exact; // sites have nothing from this source that is not placed, or not in their runs
} TimelineTerm;

typedef struct ProfileTimeline {
    TimelineAxis axis;
    uint64_t units_per_second; // 0 for instructions
    uint64_t end;    // of the last interval; each of the others ends where the next starts
    IntervalLog log; // a piece for each interval, whose keys are series
    uint32_t series_count;
    GArray *links, *terms; // TimelineLink, TimelineTerm
    bool paths_are_exact;  // all their costs are placed
} ProfileTimeline;

ProfileTimeline *profile_timeline_new(TimelineAxis axis, uint64_t units_per_second);
void profile_timeline_free(ProfileTimeline *timeline);

void timeline_link(ProfileTimeline *timeline, TimelineLink link);

// Joins intervals if the timeline is too large for a file, once it has all its amounts.
void timeline_fit(ProfileTimeline *timeline);

// To go with multiplying all that a column has.
void timeline_scale_column(ProfileTimeline *timeline, uint32_t column, double factor);

static inline uint32_t timeline_interval_count(const ProfileTimeline *timeline) {
    return timeline->log.count;
}

// Where an interval starts. After the last comes the timeline's end.
static inline uint64_t timeline_boundary(const ProfileTimeline *timeline, uint32_t interval) {
    return interval < timeline->log.count ? timeline->log.pieces[interval].start : timeline->end;
}

// The same in percent of the whole axis, and in the units of --time: seconds, or else instructions.
double timeline_percent(const ProfileTimeline *timeline, uint32_t interval);
double timeline_time(const ProfileTimeline *timeline, uint32_t interval);
