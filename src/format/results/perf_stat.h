// The output of perf stat: its table, -x or -j. A file may hold several runs. The intervals and
// CPUs of one run add up to its total.
#pragma once

#include "format/results/reading.h"

bool perf_stat_matches(const ResultReading *reading);
bool perf_stat_read(ResultReading *reading, GError **error);

// A locale that is not UTF-8 may part the groups of perf's digits with a byte of its own. This
// returns a copy of the bytes with apostrophes in their place, or NULL if they hold no perf table.
char *perf_stat_mend_group_marks(const char *bytes, size_t size_bytes);
