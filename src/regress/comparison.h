// What changed between two revisions, whether that is past the threshold, and why.
#pragma once

#include "analysis/judgement.h"
#include "base/warnings.h"
#include "regress/explanation.h"

// It points into the suite and the revisions.
typedef struct {
    const Benchmark *benchmark;
    const Metric *metric;
    const BenchmarkOutcome *old_outcome, *new_outcome;
    const Result *old, *new;
    Ratio ratio;
    ChangeVerdict verdict;
    bool is_judged; // else it is only shown beside the benchmark's time, which decides
    ChangeExplanation
        explanation; // for a simulated metric that changed, in outcomes that have functions
} MetricChange;

// MetricChange, in the suite's order, for each benchmark that both have an outcome for, and each of
// its parts.
GArray *compare_revisions(const Suite *suite, const CpuModel *model, const Revision *old,
                          const Revision *new);

// Judges two other results of the same benchmark and metric as `series`. Both must have values.
Judgement change_judge_results(const MetricChange *series, const Result *old, const Result *new);

// The change of the same benchmark and metric as `like`, which may be of other revisions; or NULL.
// The search starts at `start` unless that is NULL, which saves time when asking in order.
const MetricChange *changes_find_like(const GArray *changes, const MetricChange *like,
                                      const MetricChange *start);

// All that a view of `compare` shows. It owns nothing.
typedef struct {
    const Revision *base, *head;
    const GArray *changes; // MetricChange
    const char *cpu_model;
    const Warnings *warnings;
    const char *merge_base_with; // see RevisionPair
    bool head_is_working_tree;
} Comparison;

// The outcome whose failure prevents a comparison, or NULL. If both failed, it is the new one.
static inline const BenchmarkOutcome *change_obstacle(const MetricChange *change) {
    return !outcome_succeeded(change->new_outcome)   ? change->new_outcome
           : !outcome_succeeded(change->old_outcome) ? change->old_outcome
                                                     : NULL;
}

guint changes_count(const GArray *changes, ChangeVerdict verdict);

// Pointers to all of them: failures, then regressions by size, and so on down to improvements and
// what did not change.
GPtrArray *changes_worst_first(const GArray *changes);

// The changes of one benchmark stand together. This is how many there are, from its first on.
guint changes_of_benchmark(const GArray *changes, guint first);

// Of those, the judged one with the worst verdict, which is the benchmark's own.
const MetricChange *changes_deciding(const GArray *changes, guint first);

static inline bool verdict_fails_gate(ChangeVerdict verdict) {
    return verdict == VERDICT_WORSE || verdict == VERDICT_FAILS || verdict == VERDICT_INCOMPLETE;
}

static inline bool changes_fail_gate(const GArray *changes) {
    for (guint i = 0; i < changes->len; i++)
        if (verdict_fails_gate(g_array_index(changes, MetricChange, i).verdict)) return true;
    return false;
}
