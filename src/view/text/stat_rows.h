// stat's results with a line for each count, as `perf stat -x` and `perf stat -j` print them.
#pragma once

#include "profile/counts.h"

// perf's -x with this separator, or its -j for NULL.
void stat_rows(GString *out, const Counts *counts, const char *separator);
