// The names under which Go's benchmarks are stored: PACKAGE.BenchmarkTOP/SUB/SUB-PROCESSORS.
//
// Only a result is sure to have all of that. Go leaves the number of processors off a failure in
// the first iteration, and names the package only before its first result. A failure may also be
// that of a parent, which has no result of its own, or of a whole package.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Every failure is stored in this metric.
#define GO_TIME_METRIC "ns/op"

// The name of a failure of which neither the benchmark nor the package is known.
#define GO_UNKNOWN_NAME "go test"

// Parents further down than this are not looked at, which keeps the work linear in a name's length.
enum { GO_MOST_LEVELS = 100 };

// Whether the text begins as the name of a benchmark's function does.
bool go_name_begins(const char *text);

// Where "BenchmarkTOP" begins in a stored name, or NULL if it is only a package's.
const char *go_name_after_package(const char *name);

// The length of a name without its "-PROCESSORS", which Go also leaves off if that is 1.
size_t go_name_stem_length(const char *name);
