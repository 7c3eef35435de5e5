// Charts of the trends' values by commit, with their changes and failures marked.
#pragma once

#include "history/trends.h"
#include "view/common/chart.h"

// A graph spans at least this share of its values, so that a flat series looks flat.
#define TREND_LEAST_SPAN 0.02

typedef struct TrendCharts TrendCharts;

TrendCharts *trend_charts_new(const Trends *trends);
void trend_charts_free(TrendCharts *charts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrendCharts, trend_charts_free)

// It lasts until the next call. Its one series has the trend's points, scaled to the y title's
// unit.
const Chart *trend_chart(TrendCharts *charts, const Trend *trend);
