// The history as people look at it: each chosen series with its changes, and the suite's means.
#pragma once

#include "history/trend.h"

typedef struct {
    char *const *benchmarks; // names or patterns with * and ?; all if there is none
    char *const *metrics;    // the same; or NULL
    const char *machine;     // or NULL
    double least_share;      // as in ChangeSettings
    guint last_count;        // keeps only so many of the newest commits, after the search; or 0
} TrendChoice;

// It is an error if a name in `choice` matches nothing.
Trends *trends_load(History *history, const TrendChoice *choice, GError **error);
void trends_free(Trends *trends);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trends, trends_free)

// Whether any series is failing, or has a change for the worse.
bool trends_have_regression(const Trends *trends);

// Takes the points, and finds their changes and breaks.
Trend *trend_new(SeriesKey key, GArray *points, double least_share);

// The change of a mean from its first point to its last.
TrendChange trend_overall_change(const Trend *mean);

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
