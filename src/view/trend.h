// What the terminal's and the page's views of the history share: words, numbers and charts.
#pragma once

#include "base/text.h"
#include "history/trends.h"
#include "view/chart.h"

// A graph spans at least this share of its values, so that a flat series looks flat.
#define TREND_LEAST_SPAN 0.02

// In the place of the newest value of a series whose last failure has been cleared.
#define TREND_CLEARED_TEXT "passed since"

// "12.35 ms", or a count in full. The caller frees it.
char *trend_value_text(const char *unit, double value);

// "+1.25%", or "from 0".
NumberText trend_change_text(double before, double after);

// A hash cut to ten digits; any other name whole. The caller frees it.
char *commit_short_name(const Commit *commit);
NumberText commit_day(const Commit *commit); // 2024-03-31, in UTC

// The machine and the CPU model, whichever there are. The caller frees it.
char *series_place(const SeriesKey *key);

// Charts of the trends' values by commit, with their changes and failures marked.
typedef struct TrendCharts TrendCharts;

TrendCharts *trend_charts_new(const Trends *trends);
void trend_charts_free(TrendCharts *charts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrendCharts, trend_charts_free)

// It lasts until the next call. Its one series has the trend's points, scaled to the y title's
// unit.
const Chart *trend_chart(TrendCharts *charts, const Trend *trend);

// The documents of `history changes --json` and `history show --json`.
void trends_print_changes_json(GString *out, const Trends *trends);
void trends_print_json(GString *out, const Trends *trends);
