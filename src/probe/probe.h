// Measures this machine by timing alone. docs/probe.md has the method.
#pragma once

#include "model/config/cpu_model.h"
#include "probe/figures.h"

typedef enum { COUNT_TLB1_MISSES, COUNT_WALKS, COUNT_IPC, STRIDE_COUNTS } StrideCount;

// A row of the stride table. Misses are for each increment; a count is NAN if there is none.
typedef struct {
    uint32_t stride;
    uint64_t pages;
    double increment_ns, relative_throughput; // relative to D=1
    double counts[STRIDE_COUNTS];
} StrideRow;

typedef struct {
    // To be set before probe_measure().
    ProbeParts parts;
    uint32_t only_stride; // or 0; with one, there are no figures but the clock
    double seconds;       // to spend on timing; it takes at least one sweep in each period
    CpuModel model;       // `host`, as it was before
    int cpu;

    double elapsed_s;
    Curves curves;
    Figure figures[FIGURE_COUNT];
    StrideRow rows[STRIDE_ROWS];
    size_t row_count;

    // From stride_counts.h.
    const char *count_origins[STRIDE_COUNTS]; // "measured" and so on; NULL for no counts
    char counts_absent[256];                  // why there are none at all, or ""
} Probe;

double probe_default_seconds(ProbeParts parts, uint32_t only_stride);

// The caller should be pinned to a CPU. `progress` is NULL, or is told the share that is done.
void probe_measure(Probe *probe, void (*progress)(double share));

bool probe_has_figure(const Probe *probe, FigureKind kind);

// The level of TLB that this row is the first to outgrow, or 0.
int probe_row_knee(const Probe *probe, size_t row);
