// Names of JIT code, from the file /tmp/perf-PID.map that a runtime appends to. Each line holds a
// start and a size in hexadecimal, and a name. Other lines are ignored.
#pragma once

#include "symbols/symbol.h"

#include <glib.h>
#include <time.h>

#define PERF_MAP_PATH "/tmp/perf-%d.map"

typedef struct PerfMap PerfMap;

// The file need not exist yet. One last written before `not_before` is another process's.
PerfMap *perf_map_new(const char *path, time_t not_before);
void perf_map_free(PerfMap *map);

// Reads what was appended since the last call. New code replaces the old code that it overlaps.
void perf_map_refresh(PerfMap *map);

// NULL if no line covers the address. A symbol lives as long as the map, even once replaced.
const Symbol *perf_map_find(const PerfMap *map, uint64_t address);

// Every Symbol read so far.
const GPtrArray *perf_map_symbols(const PerfMap *map);
