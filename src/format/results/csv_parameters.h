// What the columns of a CSV file that misscope does not know say about its results.
//
// Rows of one commit, benchmark, metric and machine are repeats, unless such a column tells them
// apart, as `threads` does. It is then a *parameter* of that benchmark, and goes into its name.
// Columns that merely describe a run, such as `trial` or `stddev`, never are.
#pragma once

#include "format/results/csv_table.h"

// Adds parameters to the rows' benchmarks, as in "parse (threads=4)", and sets their variants to
// the other columns that might tell them from the rows of another file.
void csv_apply_parameters(CsvTable *table, ResultReading *reading);
