// The output of `go test -bench`, as text or as the events of -json.
#pragma once

#include "format/results/reading.h"

bool go_benchmark_matches(const ResultReading *reading);
bool go_benchmark_read(ResultReading *reading, GError **error);

// For -json.
bool go_events_matches(const ResultReading *reading);
bool go_events_read(ResultReading *reading, GError **error);
