// Makes the changes in a history agree with what `compare` says of the same commits
// (analysis/judgement.h).
#pragma once

#include "history/trend.h"

// The least change that counts in a series with these Points. `asked` is the user's threshold. It
// and the result are as ChangeSettings.least_share.
double trend_least_share(const SeriesKey *key, const GArray *points, double asked);

// A history does not say which metrics a suite listed. But the default ones are instructions,
// cycles and total-cycles, so where a benchmark has all three, the last decides. This drops each
// change of the other two that it did not follow. At commits that it does not cover, such as those
// measured before it existed, they are each judged.
void trends_let_time_decide(Trends *trends);
