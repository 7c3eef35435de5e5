// What the terminal's and the page's views of the history share: words and numbers.
#pragma once

#include "base/text.h"
#include "history/trends.h"

// Shown instead of the newest value of a series whose last failure has been cleared.
#define TREND_CLEARED_TEXT "passed since"

// A value times `factor` is in `unit`, which suits its size: 0.0123 s are 12.3 ms.
typedef struct {
    double factor;
    const char *unit;
} UnitScale;

UnitScale unit_scale_for(const char *unit, double value);

// "12.35 ms", or a count in full. The caller frees it.
char *trend_value_text(const char *unit, double value);

// "+1.25%", or "from 0".
NumberText trend_change_text(double before, double after);

// "worse", "better" or "same".
const char *trend_change_word(const TrendChange *change);

// Where a break lies, and its reason. The caller frees it.
char *trend_break_text(const Trends *trends, const Trend *trend, const TrendBreak *found);

// A hash shortened to ten digits; any other name whole. The caller frees it.
char *commit_short_name(const Commit *commit);
NumberText commit_day(const Commit *commit); // 2024-03-31, in UTC

// The machine, the CPU model and its revision, whichever there are. The caller frees it.
char *series_machine_text(const SeriesKey *key);
