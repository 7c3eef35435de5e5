// What changed between two revisions, whether that is past the threshold, and why.
#pragma once

#include "analysis/function_counts.h"
#include "analysis/statistics.h"
#include "regress/revision.h"

typedef enum {
    VERDICT_SAME,    // within the threshold
    VERDICT_UNCLEAR, // past it, but the noise may explain that
    VERDICT_BETTER,
    VERDICT_WORSE,
    VERDICT_FAILS,      // at the new revision
    VERDICT_NO_BASE,    // it fails only at the old one
    VERDICT_INCOMPLETE, // it could not be counted whole at one of them
} Verdict;

typedef enum {
    REASON_UNKNOWN,
    REASON_WORK,   // the number of instructions accounts for half of the change or more
    REASON_LAYOUT, // the same code ran the same number of instructions
    REASON_COST,   // the code changed, and its instructions cost more or less
} Reason;

// It points into the suite and the revisions.
typedef struct {
    const Benchmark *benchmark;
    const Metric *metric;
    const Outcome *old_outcome, *new_outcome;
    const Result *old, *new;
    Ratio ratio;
    Verdict verdict;

    // For a simulated metric that changed, in outcomes that have functions.
    Reason reason;
    SimEvent main_part; // of cycles, the one that moved most; else SIM_NONE
    GArray *functions;  // FunctionChange; or NULL
} MetricChange;

// MetricChange, in the suite's order, for each benchmark that both have an outcome for.
GArray *compare_revisions(const Suite *suite, const Revision *old, const Revision *new);

// The outcome that has no values, which is the new one if both have none; or NULL.
static inline const Outcome *change_obstacle(const MetricChange *change) {
    return !outcome_succeeded(change->new_outcome)   ? change->new_outcome
           : !outcome_succeeded(change->old_outcome) ? change->old_outcome
                                                     : NULL;
}

guint changes_count(const GArray *changes, Verdict verdict);

// Of those that are worse, the one that grew most, and by preference one with functions. Or NULL.
const MetricChange *changes_worst(const GArray *changes);

static inline bool verdict_fails_gate(Verdict verdict) {
    return verdict == VERDICT_WORSE || verdict == VERDICT_FAILS || verdict == VERDICT_INCOMPLETE;
}

static inline bool changes_fail_gate(const GArray *changes) {
    for (guint i = 0; i < changes->len; i++)
        if (verdict_fails_gate(g_array_index(changes, MetricChange, i).verdict)) return true;
    return false;
}
