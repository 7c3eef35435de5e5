// The history in the terminal.
#pragma once

#include "history/trends.h"
#include "view/common/palette.h"

// The changes by commit, oldest first; then drifts, breaks, and the series whose newest result is a
// failure.
void trends_print_changes(GString *out, const Trends *trends, const Palette *colour);

// A line with a small graph for each series. A few series get a whole chart each, `columns` wide.
void trends_print(GString *out, const Trends *trends, int columns, const Palette *colour);
