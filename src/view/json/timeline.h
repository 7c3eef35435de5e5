// A profile's totals by interval as JSON, which docs/json.md describes.
#pragma once

#include "analysis/interval_totals.h"
#include "analysis/time_ranges.h"
#include "view/common/profile_view.h"

#include <jansson.h>

// The whole document. It lists the intervals of `shown`.
json_t *timeline_json(const ProfileView *view, const IntervalTotals *totals,
                      const IntervalSet *shown);
