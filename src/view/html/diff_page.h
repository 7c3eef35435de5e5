// The page of `diff --html`: a differential flame graph, and the functions and lines that changed.
#pragma once

#include "analysis/diff.h"

// The page opens on the event that the selections begin with, and also has the usual ones that both
// profiles share. Its size is bounded. Frames and changes below `min_percent` are left out.
GString *diff_page_new(DiffSide old, DiffSide new, double min_percent, GError **error);
