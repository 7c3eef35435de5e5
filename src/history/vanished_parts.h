// Finds the parts, NAME/PART, that a benchmark no longer has. Their series merely stop, which would
// otherwise go unnoticed, or leave a failure as their newest point for ever.
#pragma once

#include "history/trends.h"

// Whether the series can be one that `bench` has made of a part.
bool series_may_be_part(const SeriesKey *key);

// Sets Trend.has_vanished where a later run of the same command succeeded without the part.
void trends_mark_vanished_parts(Trends *trends);
