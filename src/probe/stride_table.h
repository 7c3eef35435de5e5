// The stride table: how fast `a[i*D]++` runs for each stride D, with its TLB misses and IPC.
#pragma once

#include "model/config/cpu_model.h"
#include "probe/sweeps.h"
#include "profile/counts.h"

typedef enum { COUNT_TLB1_MISSES, COUNT_WALKS, COUNT_IPC, STRIDE_COUNTS } StrideCount;

// Misses and walks are for each increment. A count is NAN if there is none.
typedef struct {
    uint32_t stride;
    uint64_t pages;
    double increment_ns, relative_throughput; // relative to D=1
    double counts[STRIDE_COUNTS];
} StrideRow;

typedef struct {
    StrideRow rows[STRIDE_ROWS];
    size_t row_count;
    Origin origins[STRIDE_COUNTS]; // ORIGIN_NONE for a column without counts
    char why_no_counts[256];       // "" if there are some
} StrideTable;

// A table without counts, from the curve of CURVE_STRIDES. That starts with D=1, to which the other
// strides are compared, and which has a row only if `shows_first`.
StrideTable stride_table_of_times(const Curve *times, bool shows_first);

// These two add the counts. A machine that can give none is no error: see `why_no_counts`.
bool stride_table_count(StrideTable *table, GError **error);
// Simulates `command` with each row's stride appended. It must call stride_table_run_row() for
// each.
bool stride_table_simulate(StrideTable *table, const CpuModel *model, char **command,
                           GError **error);

// Runs the loop of one row, in a region.
void stride_table_run_row(uint32_t stride);
