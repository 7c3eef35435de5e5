// Reads a suite for the count source that --source asks for.
#pragma once

#include "measure/count_source.h"
#include "regress/suite.h"

// Keeps only the benchmarks in `names`, if there are any. With SOURCE_AUTO, all of their events
// come from counters or none does. `*note` then says which and why, if there was a choice to make.
// The caller frees it.
Suite *suite_read_for_source(const char *path, char *const *names, CountSource source,
                             const CpuModel *model, char **note, GError **error);
