// Measures this machine by timing alone. docs/internals/probe-method.md has the method.
#pragma once

#include "measure/count_source.h"
#include "probe/calibration.h"
#include "probe/figures.h"
#include "probe/stride_table.h"

typedef struct {
    ProbeParts parts;
    uint32_t only_stride; // or 0; with one, there are no figures but the clock
    double seconds;       // to spend on timing; it takes at least one sweep in each period
    CpuModel model;       // `host`, as it was before the probe
    int cpu;
    CountSource count_source;       // of the stride table's counts
    char **stride_command;          // see stride_table_simulate()
    void (*progress)(double share); // is told the share of the timing that is done; or NULL
} ProbeOptions;

typedef struct {
    ProbeOptions options;
    int partner_cpu; // with which PROBE_THREADS exchanges lines; -1 if no other core is allowed
    double elapsed_s;
    Curves curves;
    Figure figures[FIGURE_COUNT];
    Calibration calibration; // the keys that have loops of their own
    StrideTable strides;     // has no rows without PROBE_TLB
} Probe;

double probe_default_seconds(ProbeParts parts, uint32_t only_stride);

// Leaves the caller pinned to the options' CPU. Free the result with g_free().
Probe *probe_run(const ProbeOptions *options, GError **error);

bool probe_has_figure(const Probe *probe, FigureKind kind);

// The level of TLB that this row is the first to outgrow, or 0.
int probe_row_knee(const Probe *probe, size_t row);
