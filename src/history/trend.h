// A trend: the points of one series, with its changes and breaks. trends.h loads them.
#pragma once

#include "analysis/changes/changes.h"
#include "history/points.h"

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

static inline const Commit *trends_commit(const Trends *trends, uint32_t index) {
    return &g_array_index(trends->commits, Commit, index);
}
