// What the keys of one series have in common, however each import spelt them.
#pragma once

#include "format/results/result.h"
#include "format/results/unit.h"

// The unit of the series' values. If the key has none, its metric's name may, as "time_ms" does.
ResultUnit series_unit(const SeriesKey *key);

// Each of these returns a text that is equal for two keys if they agree in the respect named, and
// that the caller frees. Units agree if they can be converted.
char *series_exact_identity(const SeriesKey *key);    // with the very same benchmark and metric
char *series_loose_identity(const SeriesKey *key);    // with those in any spelling
char *series_quantity_identity(const SeriesKey *key); // in all but the benchmark
char *series_machine_identity(const char *machine);
