// JMH's results as a table: the file of -rf csv or scsv, and the table at the end of its output.
#pragma once

#include "format/results/reading.h"

bool jmh_csv_matches(const ResultReading *reading);
bool jmh_csv_read(ResultReading *reading, GError **error);

bool jmh_text_matches(const ResultReading *reading);
bool jmh_text_read(ResultReading *reading, GError **error);
