// The history as people look at it: each chosen series with its changes, and the suite's means.
#pragma once

#include "analysis/changes/changes.h"
#include "history/points.h"

typedef struct {
    char *const *benchmarks; // names or patterns with * and ?; all if there is none
    char *const *metrics;    // the same; or NULL
    const char *machine;     // or NULL
    double least_share;      // as in ChangeSettings
    guint last_count;        // keeps only so many of the newest commits, after the search; or 0
} TrendChoice;

typedef struct {
    Change levels;     // its index is in the trend's points
    uint32_t previous; // the last commit at the old level; the cause is after it
    uint32_t seen;     // the commit with which it last was news; for a step, its own
    bool is_worse;
    bool is_reconfigured; // the benchmark was run in another way from here on
} TrendChange;

// A point from which on the results rest on another compiler, library or model. What the series
// does there is no change: it is blamed on no commit, and raises no alarm.
typedef struct {
    guint index; // of that point
    // The last commit before the break. It is the point's own if that was measured on both sides.
    uint32_t previous;
    double before, after; // `before` is NAN where a series begins
    bool has_moved;       // by as much as a change does
    char *reason;
} TrendBreak;

typedef struct {
    SeriesKey key;
    GArray *points;     // Point; at least one
    GArray *changes;    // TrendChange
    GArray *breaks;     // TrendBreak
    bool is_failing;    // its newest point is a failure, and nothing has passed in its place since
    guint member_count; // of a mean; else 0
    bool has_vanished;  // it is of a part that later runs of its benchmark do not have
} Trend;

// Its text is the History's.
typedef struct {
    GArray *commits;   // Commit, oldest first
    GPtrArray *series; // Trend
    GPtrArray *means;  // Trend; empty until trend_means.h adds them
} Trends;

// It is an error if a name in `choice` matches nothing.
Trends *trends_load(History *history, const TrendChoice *choice, GError **error);
void trends_free(Trends *trends);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trends, trends_free)

// Whether any series is failing, or has a change for the worse.
bool trends_have_regression(const Trends *trends);

// Takes the points, and finds their changes and breaks.
Trend *trend_new(SeriesKey key, GArray *points, double least_share);

static inline const Point *trend_point(const Trend *trend, size_t index) {
    return &g_array_index(trend->points, Point, index);
}

static inline const Point *trend_newest(const Trend *trend) {
    return trend_point(trend, trend->points->len - 1);
}

static inline const TrendChange *trend_change(const Trend *trend, size_t index) {
    return &g_array_index(trend->changes, TrendChange, index);
}

static inline const TrendBreak *trend_break(const Trend *trend, size_t index) {
    return &g_array_index(trend->breaks, TrendBreak, index);
}

static inline bool trend_is_repeatable(const Trend *trend) {
    return trend->key.origin == ORIGIN_SIMULATED || trend->key.origin == ORIGIN_ESTIMATED;
}

static inline bool change_is_gradual(const TrendChange *change) {
    return change->levels.kind == CHANGE_DRIFT;
}

// The change of a mean from its first point to its last.
TrendChange trend_overall_change(const Trend *mean);

static inline const Commit *trends_commit(const Trends *trends, uint32_t index) {
    return &g_array_index(trends->commits, Commit, index);
}

typedef struct {
    guint series; // its index
    const Trend *trend;
    const TrendChange *change;
    uint32_t commit; // the first at the new level
} ListedChange;

// The changes of all series, oldest first, as ListedChange.
GArray *trends_list_changes(const Trends *trends);

typedef struct {
    const Trend *trend;
    const TrendBreak *found;
    uint32_t commit; // the first after it
} ListedBreak;

// The breaks of all series, oldest first, as ListedBreak. Those that are one event in several
// series follow each other.
GArray *trends_list_breaks(const Trends *trends);
bool listed_breaks_are_one(const ListedBreak *a, const ListedBreak *b);
