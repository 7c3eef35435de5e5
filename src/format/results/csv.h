// Results in CSV, with a row for each. csv_table.h has the columns.
#pragma once

#include "format/results/reading.h"

bool results_csv_matches(const ResultReading *reading);
bool results_csv_read(ResultReading *reading, GError **error);
