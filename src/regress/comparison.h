// What changed between two revisions, whether that is past the threshold, and why.
#pragma once

#include "analysis/function_counts.h"
#include "analysis/statistics.h"
#include "base/warnings.h"
#include "regress/revision.h"

typedef enum {
    VERDICT_SAME,    // within the threshold
    VERDICT_UNCLEAR, // past it, but the noise may explain that
    VERDICT_BETTER,
    VERDICT_WORSE,
    VERDICT_FAILS,      // at the new revision
    VERDICT_NO_BASE,    // it fails only at the old one
    VERDICT_INCOMPLETE, // it could not be counted whole at one of them
    VERDICT_ADDED,      // only the new revision has this part
    VERDICT_REMOVED,    // only the old one has it
} ChangeVerdict;

typedef enum {
    REASON_UNKNOWN,
    REASON_WORK,   // the number of instructions accounts for half of the change or more
    REASON_LAYOUT, // the same code ran the same number of instructions
    REASON_COST,   // the code changed, and its instructions cost more or less
} ChangeReason;

// It points into the suite and the revisions.
typedef struct {
    const Benchmark *benchmark;
    const Metric *metric;
    const BenchmarkOutcome *old_outcome, *new_outcome;
    const Result *old, *new;
    Ratio ratio;
    ChangeVerdict verdict;

    // For a simulated metric that changed, in outcomes that have functions.
    ChangeReason reason;
    SimEvent main_part; // of cycles, the one that moved most; else SIM_NONE
    GArray *functions;  // FunctionChange; or NULL
} MetricChange;

// MetricChange, in the suite's order, for each benchmark that both have an outcome for, and each of
// its parts.
GArray *compare_revisions(const Suite *suite, const Revision *old, const Revision *new);

// All that a view of `compare` shows. It owns nothing.
typedef struct {
    const Revision *base, *head;
    const GArray *changes; // MetricChange
    const char *cpu_model;
    const Warnings *warnings;
} Comparison;

// The outcome whose failure prevents a comparison, or NULL. If both failed, it is the new one.
static inline const BenchmarkOutcome *change_obstacle(const MetricChange *change) {
    return !outcome_succeeded(change->new_outcome)   ? change->new_outcome
           : !outcome_succeeded(change->old_outcome) ? change->old_outcome
                                                     : NULL;
}

guint changes_count(const GArray *changes, ChangeVerdict verdict);

// Of the changes for the worse, the one that grew most; or NULL. One that can be explained by
// function goes before any that cannot.
const MetricChange *changes_worst(const GArray *changes);

static inline bool verdict_fails_gate(ChangeVerdict verdict) {
    return verdict == VERDICT_WORSE || verdict == VERDICT_FAILS || verdict == VERDICT_INCOMPLETE;
}

static inline bool changes_fail_gate(const GArray *changes) {
    for (guint i = 0; i < changes->len; i++)
        if (verdict_fails_gate(g_array_index(changes, MetricChange, i).verdict)) return true;
    return false;
}
