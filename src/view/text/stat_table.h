// stat's results as a table, which docs/stat.md describes.
#pragma once

#include "profile/counts.h"
#include "view/common/palette.h"

typedef struct {
    const Palette *colour;
    bool plain_numbers; // with no commas between the thousands
} StatStyle;

void stat_table(GString *out, const Counts *counts, StatStyle style);
// The lines of one of the intervals, to print while counting goes on. Rows need no form of their
// own for that.
void stat_interval_lines(GString *out, const Counts *interval, StatStyle style);

// The lines that follow the table where it does not stand among messages.
void stat_warnings(GString *out, const Counts *counts, const Palette *colour);
