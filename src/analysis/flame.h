// The whole program's call tree as the flat list that flame graphs are drawn from.
#pragma once

#include "analysis/selection.h"
#include "format/stacks.h"

// FlameStackFrame, for the selection's first event; their costs add up to its total. FlameStacks
// with less than `min_percent` of it are merged into their callers. Where the profile has calls but
// no paths, stacks are estimated, and that limit is at least 0.001.
GArray *flame_frames(Profile *profile, const Selection *selection, double min_percent,
                     GError **error);

// The same for each of the selection's events, as FlameStacks.
GArray *flame_stacks(Profile *profile, const Selection *selection, double min_percent,
                     GError **error);
