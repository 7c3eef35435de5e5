// A profile's totals by interval, as `report --timeline` prints them.
#pragma once

#include "analysis/interval_totals.h"
#include "analysis/time_ranges.h"
#include "view/common/profile_view.h"

// It lists the intervals of `shown`.
void profile_text_timeline(const ProfileView *view, const IntervalTotals *totals,
                           const IntervalSet *shown);
