// The timed experiments. A sweep times every point of its curves once more and keeps the least
// time, since whatever else the machine does can only add to it. All times are in nanoseconds.
#pragma once

#include "probe/curve.h"

#include <glib.h>
#include <stdint.h>

#define STRIDE_INCREMENTS 8192
enum { STRIDE_MAX = 65536, STRIDE_ROWS = 11 };

typedef enum {
    CURVE_STRIDES, // an increment of a[i*D]++, by D
    CURVE_SPREAD,  // a dependent load, by the number of lines, with each line in a page of its own
    CURVE_PACKED,  // the same with the lines side by side
    CURVE_CACHE,   // a dependent load, by the bytes among which it picks
    CURVE_PATTERN, // a branch, by the length of the random pattern that it repeats
    CURVE_COUNT,
} CurveKind;

typedef struct {
    Curve of[CURVE_COUNT];
    // The clock changes with load and heat, and the least times are those of its peak.
    double peak_ghz, sum_ghz;
    unsigned clock_sweeps;
} Curves;

// The memory that the sweeps run on, and their random numbers.
typedef struct Sweeper Sweeper;

Sweeper *sweeper_new(uint32_t line_bytes);
void sweeper_free(Sweeper *sweeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sweeper, sweeper_free)

// Memory of which the first `size_bytes` are present. Its contents mean nothing outside a sweep.
enum { SWEEPER_LARGE_BYTES = 256 << 20 };
char *sweeper_large_memory(Sweeper *sweeper, size_t size_bytes);

void sweep_clock(Curves *curves);
void sweep_stride(Curves *curves, uint32_t stride);

// These go up to `limit` pages, bytes or branches, if that is below their whole range. A curve's
// first sweep must be whole.
void sweep_tlb(Sweeper *sweeper, Curves *curves, double limit);
void sweep_caches(Sweeper *sweeper, Curves *curves, double limit);
void sweep_branch(Sweeper *sweeper, Curves *curves, double limit);

size_t stride_array_bytes(uint32_t stride);
