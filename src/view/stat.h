// The forms of stat's results. Each appends to `out`; docs/stat.md describes them.
#pragma once

#include "profile/counts.h"
#include "view/text/colour.h"

typedef struct {
    const Palette *colour;
    bool plain_numbers; // with no commas between the thousands
} StatStyle;

void stat_table(GString *out, const Counts *counts, StatStyle style);
// The lines of one of the intervals, to print while counting goes on. Rows need no form of their
// own for that.
void stat_interval_lines(GString *out, const Counts *interval, StatStyle style);
// perf's -x with this separator, or its -j for NULL.
void stat_rows(GString *out, const Counts *counts, const char *separator);
void stat_json(GString *out, const Counts *counts);

// The lines that follow the table where it does not stand among messages.
void stat_warnings(GString *out, const Counts *counts, const Palette *colour);
