// Reads the history's results as points.
//
// A commit may have several results in a series. They make one point: the median of those that
// succeeded with the configuration and toolchain that were stored last, or a failure if none did.
// Imported results count as one configuration, and among them a failure that was stored last
// stands.
#pragma once

#include "history/commits.h"
#include "history/series.h"

typedef struct {
    uint32_t commit; // its index in the CommitOrder
    ResultStatus status;
    const char *message, *configuration,
        *toolchain;       // the History owns them; equal texts are one pointer
    double value, spread; // the value of a failure is NAN
    uint32_t repeats;
    // If the toolchain is not that of the last success before it, and this commit was measured with
    // that one too, the value then; else NAN. It tells the commit's effect from the toolchain's.
    double value_with_old_toolchain;
    JudgingTerms terms;
} Point;

// The trend of a series, oldest first, as Point. It leaves out commits that the order lacks.
GArray *history_points(History *history, const CommitOrder *order, const StoredSeries *series,
                       GError **error);

// Says whether results of this toolchain are of use. It is "" for those that recorded none.
typedef bool ToolchainTest(const char *toolchain, void *data);

// Looks for the point of `result`'s commit hash, series and configuration, on or off the trend,
// among the results that pass the test. If `*found`, it has set the status, message, toolchain,
// value, spread, repeats and any stored terms; the texts last as long as the History. Returns false
// only for an error.
bool history_find(History *history, Result *result, ToolchainTest *is_usable, void *data,
                  bool *found, GError **error);

// The names of the form NAME/PART that history_find() would find in place of `result`'s benchmark
// NAME, in the order in which they were first stored. The History owns them.
GPtrArray *history_find_parts(History *history, const Result *result, GError **error);
