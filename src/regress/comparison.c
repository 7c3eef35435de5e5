#include "regress/comparison.h"

#include "regress/parts.h"

static SampleSummary summary_of(const Result *result) {
    return (SampleSummary){result->value, result->spread, result->repeats};
}

static Figure figure_of(const Result *result) {
    return (Figure){result->value, result->terms,
                    metric_depends_on_threads(result->series.metric, result->series.origin)};
}

Judgement change_judge_results(const MetricChange *series, const Result *old, const Result *new) {
    if (series->metric->kind == METRIC_SIMULATED)
        return judge_figures(less_exact_origin(old->series.origin, new->series.origin),
                             figure_of(old), figure_of(new));
    return judge_measured(statistics_ratio(summary_of(old), summary_of(new)),
                          series->benchmark->threshold);
}

static ChangeVerdict judge(MetricChange *change) {
    const BenchmarkOutcome *obstacle = change_obstacle(change);
    if (obstacle && obstacle->is_missing)
        return obstacle == change->new_outcome ? VERDICT_REMOVED : VERDICT_ADDED;
    if (obstacle)
        return obstacle->is_incomplete           ? VERDICT_INCOMPLETE
               : obstacle == change->new_outcome ? VERDICT_FAILS
                                                 : VERDICT_NO_BASE;
    Judgement judgement = change_judge_results(change, change->old, change->new);
    change->ratio = judgement.ratio;
    return judgement.verdict;
}

// Gives a benchmark with the default metrics one verdict, which is that of its time.
static void let_time_decide(MetricChange *changes, guint count) {
    const MetricChange *time = &changes[count - 1];
    if (time->metric->role != ROLE_TIME) return;
    bool needs_standby =
        (time->metric->kind == METRIC_COUNTER || time->new->terms.margin > 0) &&
        time_is_inconclusive((Judgement){time->ratio, time->verdict}, time->benchmark->threshold);
    for (MetricChange *change = changes; change < time; change++) {
        change->is_judged = needs_standby && change->verdict == VERDICT_WORSE;
        if (!change->is_judged)
            change->verdict = verdict_beside_time(change->verdict, time->verdict);
    }
}

static void explain(MetricChange *change, const CpuModel *model) {
    const BenchmarkOutcome *old = change->old_outcome, *new = change->new_outcome;
    SimEvent event = change->metric->simulated;
    if (change->metric->kind != METRIC_SIMULATED || !old->functions || !new->functions ||
        change_obstacle(change) || change->old->value == change->new->value)
        return;
    change->explanation = metric_is_of_heap(change->metric)
                              ? explain_heap_change(old, new, change->metric)
                              : explain_change(old, new, event, model);
}

static void change_clear(MetricChange *change) {
    change_explanation_clear(&change->explanation);
}

GArray *compare_revisions(const Suite *suite, const CpuModel *model, const Revision *old,
                          const Revision *new) {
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
                .is_judged = true,
            };
            change.verdict = judge(&change);
            explain(&change, model);
            g_array_append_val(changes, change);
        }
    }
    for (guint first = 0, count; first < changes->len; first += count) {
        count = changes_of_benchmark(changes, first);
        let_time_decide(&g_array_index(changes, MetricChange, first), count);
    }
    return changes;
}

const MetricChange *changes_find_like(const GArray *changes, const MetricChange *like,
                                      const MetricChange *start) {
    const MetricChange *all = (const MetricChange *)changes->data;
    size_t offset = start ? (size_t)(start - all) : 0;
    for (guint i = 0; i < changes->len; i++) {
        const MetricChange *change = &all[(offset + i) % changes->len];
        if (change->benchmark == like->benchmark && change->metric == like->metric) return change;
    }
    return NULL;
}

guint changes_count(const GArray *changes, ChangeVerdict verdict) {
    guint count = 0;
    for (guint i = 0; i < changes->len; i++)
        count += g_array_index(changes, MetricChange, i).verdict == verdict;
    return count;
}

static guint rank_of(ChangeVerdict verdict) {
    static const ChangeVerdict worst_first[] = {
        VERDICT_FAILS,   VERDICT_INCOMPLETE, VERDICT_WORSE,  VERDICT_UNCLEAR,
        VERDICT_NO_BASE, VERDICT_REMOVED,    VERDICT_BETTER, VERDICT_ADDED};
    guint rank = 0;
    while (rank < G_N_ELEMENTS(worst_first) && worst_first[rank] != verdict) rank++;
    return rank;
}

static int compare_badness(const void *first, const void *second) {
    const MetricChange *a = *(MetricChange *const *)first, *b = *(MetricChange *const *)second;
    if (rank_of(a->verdict) != rank_of(b->verdict))
        return rank_of(a->verdict) < rank_of(b->verdict) ? -1 : 1;
    int by_growth = (a->ratio.value < b->ratio.value) - (a->ratio.value > b->ratio.value);
    return a->verdict == VERDICT_BETTER ? -by_growth : by_growth;
}

GPtrArray *changes_worst_first(const GArray *changes) {
    GPtrArray *ranked = g_ptr_array_sized_new(changes->len);
    for (guint i = 0; i < changes->len; i++)
        g_ptr_array_add(ranked, &g_array_index(changes, MetricChange, i));
    g_ptr_array_sort(ranked, compare_badness);
    return ranked;
}

guint changes_of_benchmark(const GArray *changes, guint first) {
    const MetricChange *all = (const MetricChange *)changes->data;
    guint end = first + 1;
    while (end < changes->len && all[end].benchmark == all[first].benchmark) end++;
    return end - first;
}

const MetricChange *changes_deciding(const GArray *changes, guint first) {
    const MetricChange *worst = NULL;
    for (guint i = first, end = first + changes_of_benchmark(changes, first); i < end; i++) {
        const MetricChange *change = &g_array_index(changes, MetricChange, i);
        if (change->is_judged && (!worst || compare_badness(&change, &worst) < 0)) worst = change;
    }
    g_assert(worst);
    return worst;
}
