// The JSON of pytest-benchmark, which names its machine and its commit.
#pragma once

#include "format/results/reading.h"

bool pytest_benchmark_matches(const ResultReading *reading);
bool pytest_benchmark_read(ResultReading *reading, GError **error);
