// Reads a suite for the count source that --source asks for.
#pragma once

#include "measure/count_source.h"
#include "regress/suite.h"

// What the command line changes in a suite.
typedef struct {
    char *const *names;  // the benchmarks to keep; all if there is none
    const char *metrics; // a list that replaces every benchmark's own; or NULL
    double threshold;    // the same; or NAN
} SuiteChoice;

// With SOURCE_AUTO, all of the events come from counters or none does. `*note` then says which and
// why, if there was a choice to make. The caller frees it.
Suite *suite_read_for_source(const char *path, const SuiteChoice *choice, CountSource source,
                             const CpuModel *model, char **note, GError **error);
