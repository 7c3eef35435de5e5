#include "regress/comparison.h"

#include "analysis/changes/changes.h"
#include "regress/parts.h"

#include <math.h>

// When code merely moves, the number of instructions still changes by up to this share, since
// padding and the loader's work change.
#define LAYOUT_INSTRUCTION_SHARE 0.001

// A change is put down to more or less work if the instructions account for this much of it.
#define WORK_SHARE 0.5

static SampleSummary summary_of(const Result *result) {
    return (SampleSummary){result->value, result->spread, result->repeats};
}

static ChangeVerdict judge(MetricChange *change) {
    const BenchmarkOutcome *obstacle = change_obstacle(change);
    if (obstacle && obstacle->is_missing)
        return obstacle == change->new_outcome ? VERDICT_REMOVED : VERDICT_ADDED;
    if (obstacle)
        return obstacle->is_incomplete           ? VERDICT_INCOMPLETE
               : obstacle == change->new_outcome ? VERDICT_FAILS
                                                 : VERDICT_NO_BASE;
    Ratio ratio = statistics_ratio(summary_of(change->old), summary_of(change->new));
    if (change->metric->kind == METRIC_SIMULATED) ratio.low = ratio.high = ratio.value;
    change->ratio = ratio;
    double threshold = change->benchmark->threshold;
    if (ratio.low > 1 + threshold) return VERDICT_WORSE;
    if (ratio.high < 1 - threshold) return VERDICT_BETTER;
    return ratio.value > 1 + threshold || ratio.value < 1 - threshold ? VERDICT_UNCLEAR
                                                                      : VERDICT_SAME;
}

static SimEvent main_part_of_cycles(const double *old, const double *new) {
    double direction = new[SIM_CYCLES] > old[SIM_CYCLES] ? 1 : -1;
    SimEvent most = SIM_WORK_CYCLES;
    for (SimEvent part = SIM_WORK_CYCLES; part <= SIM_TLB_CYCLES; part++)
        if (direction * (new[part] - old[part]) > direction * (new[most] - old[most])) most = part;
    return most;
}

static void explain(MetricChange *change) {
    const BenchmarkOutcome *old = change->old_outcome, *new = change->new_outcome;
    SimEvent event = change->metric->simulated;
    if (event == SIM_NONE || !old->functions || !new->functions || !outcome_succeeded(old) ||
        !outcome_succeeded(new) || change->old->value == change->new->value)
        return;
    change->functions =
        function_counts_changes(old->functions, new->functions, old->columns[event]);
    if (event == SIM_CYCLES) change->main_part = main_part_of_cycles(old->totals, new->totals);
    double work = change_share(old->totals[SIM_INSTRUCTIONS], new->totals[SIM_INSTRUCTIONS]);
    if (work / change_share(change->old->value, change->new->value) >= WORK_SHARE)
        change->reason = REASON_WORK;
    else if (fabs(work) <= LAYOUT_INSTRUCTION_SHARE &&
             function_counts_same_code(old->functions, new->functions))
        change->reason = REASON_LAYOUT;
    else
        change->reason = REASON_COST;
}

static void change_clear(MetricChange *change) {
    if (change->functions) g_array_unref(change->functions);
}

GArray *compare_revisions(const Suite *suite, const Revision *old, const Revision *new) {
    g_assert(new->outcome_count == suite->benchmarks->len);
    GArray *changes = g_array_new(false, false, sizeof(MetricChange));
    g_array_set_clear_func(changes, (GDestroyNotify)change_clear);
    g_autoptr(GArray) pairs = revisions_pair_outcomes(old, new);
    for (guint i = 0; i < pairs->len; i++) {
        const OutcomePair *pair = &g_array_index(pairs, OutcomePair, i);
        const Benchmark *benchmark = pair->benchmark;
        const BenchmarkOutcome *before = pair->old, *after = pair->new;
        for (guint m = 0; m < benchmark->metrics->len; m++) {
            MetricChange change = {
                .benchmark = benchmark,
                .metric = benchmark_metric(benchmark, m),
                .old_outcome = before,
                .new_outcome = after,
                .old = &before->results[m],
                .new = &after->results[m],
                .main_part = SIM_NONE,
            };
            change.verdict = judge(&change);
            explain(&change);
            g_array_append_val(changes, change);
        }
    }
    return changes;
}

guint changes_count(const GArray *changes, ChangeVerdict verdict) {
    guint count = 0;
    for (guint i = 0; i < changes->len; i++)
        count += g_array_index(changes, MetricChange, i).verdict == verdict;
    return count;
}

static bool goes_before(const MetricChange *change, const MetricChange *other) {
    bool is_explained = change->functions != NULL, other_is_explained = other->functions != NULL;
    if (is_explained != other_is_explained) return is_explained;
    return change->ratio.value > other->ratio.value;
}

const MetricChange *changes_worst(const GArray *changes) {
    const MetricChange *worst = NULL;
    for (guint i = 0; i < changes->len; i++) {
        const MetricChange *change = &g_array_index(changes, MetricChange, i);
        if (change->verdict == VERDICT_WORSE && (!worst || goes_before(change, worst)))
            worst = change;
    }
    return worst;
}
