// The JSON of Google Benchmark. Each entry is a repetition, or an aggregate of the repetitions, of
// one *instance*: a benchmark with its arguments. Nothing stops two instances from having one name.
#pragma once

#include "format/results/reading.h"

bool google_benchmark_matches(const ResultReading *reading);
bool google_benchmark_read(ResultReading *reading, GError **error);
