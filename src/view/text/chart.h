// A line chart in characters. Each series has a symbol of its own, so colour is not needed.
#pragma once

#include "view/common/chart.h"
#include "view/common/palette.h"

// The plot is `columns` by `rows` characters, at least 2 by 2; the axes and the legend are around
// it. Prints nothing if there is no point to draw.
void chart_print(GString *out, const Chart *chart, int columns, int rows, const Palette *colour);
