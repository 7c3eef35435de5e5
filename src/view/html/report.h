// The page of `report --html`: findings and lists, listings, callers and flame graphs.
#pragma once

#include "analysis/selection.h"

// The page has every event of the profile. It opens on the selection's first, and has the most
// detail for those in the selection. Its size is bounded, whatever the profile's, and it says what
// it lacks. Frames and functions with less than `min_percent` of every event are left out too.
GString *report_page_new(Profile *profile, const Selection *selection, double min_percent,
                         GError **error);
