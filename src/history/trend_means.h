// The geometric means of a suite's benchmarks over time.
//
// A plain mean would jump whenever a benchmark joins, leaves or fails. So these are chained: from
// one commit to the next, a mean moves by the mean ratio of the benchmarks that have a value both
// before and from there on, and a gap repeats a benchmark's last value. What a break moves is left
// out. The chain is scaled to equal the plain mean at the newest of the commits that the most
// benchmarks span.
#pragma once

#include "history/trends.h"

// Adds a mean for each set of series that differ only in their benchmark.
void trends_add_means(Trends *trends, const TrendChoice *choice);
