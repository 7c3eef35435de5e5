// Makes the changes in a history agree with what `compare` says of the same commits
// (analysis/judgement.h).
#pragma once

#include "history/trend.h"

// Gives all of a series' Points the role and the threshold of the newest that has any, just as
// `compare` judges all commits by the present suite. `asked` is the user's threshold, or negative.
// Returns the least change that counts, as for ChangeSettings.least_share.
double trend_settle_terms(const SeriesKey *key, GArray *points, double asked);

// Where a benchmark has the default metrics, its total-cycles decide. This drops each change of its
// instructions and cycles that those did not follow. At commits that they do not cover, such as
// those measured before they existed, the two are each judged. Results that have no terms are taken
// to be of the default metrics if all three are there.
void trends_let_time_decide(Trends *trends);
