// The history's series. One series may have several rows in the table `series`, since imports spell
// its names, its unit and its machine in different ways. The file keeps each row as it came, and
// this module joins them when it reads. docs/internals/history-format.md has the rules.
#pragma once

#include "history/database.h"

// A row of the table.
typedef struct {
    int64_t id;
    SeriesKey key;
} SeriesSpelling;

typedef struct {
    SeriesKey key;     // its points are in this one's unit
    GArray *spellings; // SeriesSpelling, oldest first
} StoredSeries;

// Every series, by benchmark and then metric, as StoredSeries. Those that differ only in their
// model's revision follow each other, oldest first. The History owns the text.
GArray *history_series(History *history, GError **error);
