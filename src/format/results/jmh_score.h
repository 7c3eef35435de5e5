// One score of JMH, from any of its formats, and the result that it becomes.
#pragma once

#include "format/results/reading.h"

typedef struct {
    const char *benchmark;
    const char *secondary; // the label of a profiler's or a thread group's score; else NULL
    const char *mode;      // "thrpt", "avgt", "sample" or "ss"
    GPtrArray *parameters; // "NAME=VALUE", in any order
    uint32_t threads;      // 0 if the format does not say
    Result result;         // with its unit, value and whatever else is known, but no names
} JmhScore;

bool jmh_score_add(ResultReading *reading, JmhScore score, GError **error);
