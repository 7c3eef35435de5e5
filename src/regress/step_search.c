#include "regress/step_search.h"

#include <math.h>

// A fall undoes a rise if their sizes differ by no more than this share, and by no more than the
// threshold.
#define UNDOING_SHARE 0.1

typedef struct {
    const StepSearchPlan *plan;
    // For each commit, NULL until the search has looked at it. Then it has a result for each
    // watched series, which is NULL where the commit failed or was incomplete.
    GPtrArray *results;
} StepSearch;

static Revision *revision_at(const StepSearch *search, guint index) {
    return search->plan->line->pdata[index];
}

static bool is_seen(const StepSearch *search, guint index) {
    return search->results->pdata[index] != NULL;
}

static bool is_measured(const StepSearch *search, guint index) {
    const Revision *revision = revision_at(search, index);
    for (guint i = 0; i < revision->outcome_count; i++)
        if (runner_lacks(revision, i, search->plan->request)) return false;
    return true;
}

static void look_at(StepSearch *search, guint index, StepProgress *on_step) {
    const RunnerOptions *options = runner_options(search->plan->runner);
    const GPtrArray *watched = search->plan->watched;
    g_autoptr(GArray) changes = compare_revisions(
        options->suite, options->model, revision_at(search, 0), revision_at(search, index));
    const Result **results = search->results->pdata[index] = g_new0(const Result *, watched->len);
    const MetricChange *worst = NULL, *previous = NULL;
    for (guint i = 0; i < watched->len; i++) {
        const MetricChange *change = changes_find_like(changes, watched->pdata[i], previous);
        if (!change) continue;
        previous = change;
        if (change_obstacle(change)) continue;
        results[i] = change->new;
        if (!worst || change->ratio.value > worst->ratio.value) worst = change;
    }
    if (on_step) on_step(revision_at(search, index), worst);
}

// The spans of one watched series, in the order of the line.
static GArray *spans_of(const StepSearch *search, guint series) {
    GArray *spans = g_array_new(false, false, sizeof(CommitSpan));
    CommitSpan span = {.series = search->plan->watched->pdata[series]};
    for (guint i = 0; i < search->results->len; i++) {
        const Result *const *results = search->results->pdata[i];
        if (!results || !results[series]) continue;
        span.first = span.last;
        span.old = span.new;
        span.last = i;
        span.new = results[series];
        if (!span.old) continue;
        span.judgement = change_judge_results(span.series, span.old, span.new);
        g_array_append_val(spans, span);
    }
    return spans;
}

static bool holds_half_of_growth(const CommitSpan *span) {
    return span->judgement.ratio.value >= sqrt(span->series->ratio.value);
}

// Noise makes many spans of a timed series unclear, so only a large one is followed.
static bool is_rise(const CommitSpan *span) {
    return span->judgement.verdict == VERDICT_WORSE ||
           (span->judgement.verdict == VERDICT_UNCLEAR && holds_half_of_growth(span));
}

// Such a span is no step, but the report would mislead if it did not say where the growth is.
static bool is_large_within_noise(const CommitSpan *span) {
    return span->series->metric->kind == METRIC_SIMULATED &&
           span->judgement.verdict == VERDICT_SAME && holds_half_of_growth(span) &&
           span->judgement.ratio.value > 1 + span->series->benchmark->threshold;
}

// Drops the spans that need no search: all but those that grew much, and the falls after those.
static void keep_large_spans(GArray *spans) {
    guint kept = 0;
    for (guint i = 0; i < spans->len; i++) {
        CommitSpan span = g_array_index(spans, CommitSpan, i);
        if (is_rise(&span) || is_large_within_noise(&span) ||
            (kept && span.judgement.verdict == VERDICT_BETTER))
            g_array_index(spans, CommitSpan, kept++) = span;
    }
    g_array_set_size(spans, kept);
}

// The middle of the longest run of unseen commits in the span, or 0 if there is none. That halves
// the span as usual, and steps around commits that failed.
static guint middle_of(const StepSearch *search, const CommitSpan *span) {
    guint chosen = 0, longest = 0, run = 0;
    for (guint i = span->first + 1; i < span->last; i++) {
        run = is_seen(search, i) ? 0 : run + 1;
        if (run <= longest) continue;
        longest = run;
        chosen = i - run / 2;
    }
    return chosen;
}

static int largest_rise_first(const void *first, const void *second) {
    const CommitSpan *a = first, *b = second;
    if (a->is_undone != b->is_undone) return a->is_undone - b->is_undone;
    double left = a->judgement.ratio.value, right = b->judgement.ratio.value;
    return (left < right) - (left > right);
}

static int largest_fall_first(const void *first, const void *second) {
    return -largest_rise_first(first, second);
}

// The large spans of all series that can still be halved, the largest rise first.
static GArray *open_spans(const StepSearch *search) {
    GArray *open = g_array_new(false, false, sizeof(CommitSpan));
    for (guint series = 0; series < search->plan->watched->len; series++) {
        g_autoptr(GArray) spans = spans_of(search, series);
        keep_large_spans(spans);
        for (guint i = 0; i < spans->len; i++)
            if (middle_of(search, &g_array_index(spans, CommitSpan, i)))
                g_array_append_val(open, g_array_index(spans, CommitSpan, i));
    }
    g_array_sort(open, largest_rise_first);
    return open;
}

// Measures the middles of these spans and then of their halves, breadth first, until every job has
// a commit. The halves are added to the list.
static bool measure_ahead(const StepSearch *search, GArray *spans, GError **error) {
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    unsigned parallel = runner_options(search->plan->runner)->jobs.parallel;
    for (guint i = 0; i < spans->len && chosen->len < parallel; i++) {
        CommitSpan span = g_array_index(spans, CommitSpan, i);
        guint middle = middle_of(search, &span);
        if (!middle || g_ptr_array_find(chosen, revision_at(search, middle), NULL)) continue;
        if (!is_measured(search, middle)) g_ptr_array_add(chosen, revision_at(search, middle));
        CommitSpan halves[] = {{.first = span.first, .last = middle},
                               {.first = middle, .last = span.last}};
        g_array_append_vals(spans, halves, 2);
    }
    return runner_measure(search->plan->runner, chosen, search->plan->request, error);
}

static bool look_at_history(StepSearch *search, StepFindings *found, GError **error) {
    for (guint i = 1; i + 1 < search->results->len; i++) {
        if (!runner_recall(search->plan->runner, revision_at(search, i), search->plan->request,
                           error))
            return false;
        if (!is_measured(search, i)) continue;
        look_at(search, i, NULL);
        found->recalled++;
    }
    return true;
}

static bool narrow(StepSearch *search, StepFindings *found, GError **error) {
    for (guint builds = 0;; builds++) {
        g_autoptr(GArray) open = open_spans(search);
        if (!open->len) return true;
        CommitSpan largest = g_array_index(open, CommitSpan, 0);
        if (builds == STEP_SEARCH_MAX_BUILDS) {
            if (is_rise(&largest)) found->unsearched = largest;
            return true;
        }
        guint middle = middle_of(search, &largest);
        if (!is_measured(search, middle) && !measure_ahead(search, open, error)) return false;
        look_at(search, middle, search->plan->on_step);
    }
}

// Marks the latest rise among these spans that the fall takes back, if there is one.
static void mark_undone(CommitSpan *spans, guint count, const CommitSpan *fall) {
    for (CommitSpan *rise = spans + count; rise-- > spans;) {
        if (!is_rise(rise) || rise->is_undone) continue;
        double size = rise->new->value - rise->old->value;
        double left = fabs(size - (fall->old->value - fall->new->value));
        rise->is_undone = left <= UNDOING_SHARE * size &&
                          left <= rise->series->benchmark->threshold * rise->old->value;
        if (rise->is_undone) return;
    }
}

static void note_gradual_growth(const StepSearch *search, const GArray *spans,
                                StepFindings *found) {
    GradualGrowth growth = {g_array_index(spans, CommitSpan, 0).series, .ratio = 1};
    bool has_lasting_rise = false;
    for (guint i = 0; i < spans->len; i++) {
        const CommitSpan *span = &g_array_index(spans, CommitSpan, i);
        // Of the rises that the limit left unsearched, only a large one is likely to hold a step.
        bool is_step = is_rise(span) && (!middle_of(search, span) || holds_half_of_growth(span));
        has_lasting_rise |= is_step && !span->is_undone;
        if (!is_step && span->judgement.verdict != VERDICT_BETTER)
            growth.ratio *= span->judgement.ratio.value;
        if (is_large_within_noise(span) && span->last == span->first + 1) {
            g_strlcpy(growth.noisy_commit, revision_at(search, span->last)->commit.hash,
                      sizeof growth.noisy_commit);
            growth.noisy_ratio = span->judgement.ratio.value;
        }
    }
    Ratio whole = growth.series->ratio;
    if (!has_lasting_rise) growth.ratio = whole.value;
    // Beside timed steps, the rest is a quotient of noisy figures, so it must pass their noise too.
    double doubt = growth.series->metric->kind == METRIC_SIMULATED ? 1 : whole.low / whole.high;
    if (!has_lasting_rise || growth.ratio * doubt > 1 + growth.series->benchmark->threshold)
        g_array_append_val(found->gradual, growth);
}

static void collect_series(const StepSearch *search, guint series, StepFindings *found) {
    g_autoptr(GArray) spans = spans_of(search, series);
    for (guint i = 0; i < spans->len; i++)
        if (g_array_index(spans, CommitSpan, i).judgement.verdict == VERDICT_BETTER)
            mark_undone((CommitSpan *)spans->data, i, &g_array_index(spans, CommitSpan, i));
    note_gradual_growth(search, spans, found);
    keep_large_spans(spans);
    for (guint i = 0; i < spans->len; i++) {
        const CommitSpan *span = &g_array_index(spans, CommitSpan, i);
        if (!middle_of(search, span) && !is_large_within_noise(span))
            g_array_append_val(is_rise(span) ? found->rises : found->falls, *span);
    }
}

// Keeps the first of the spans that end at one commit. `is_listed` has a flag for each commit.
static void drop_repeats(GArray *spans, bool *is_listed) {
    guint kept = 0;
    for (guint i = 0; i < spans->len; i++) {
        CommitSpan span = g_array_index(spans, CommitSpan, i);
        if (!is_listed[span.last]) g_array_index(spans, CommitSpan, kept++) = span;
        is_listed[span.last] = true;
    }
    g_array_set_size(spans, kept);
}

static int largest_growth_first(const void *first, const void *second) {
    const GradualGrowth *a = first, *b = second;
    return (a->ratio < b->ratio) - (a->ratio > b->ratio);
}

bool steps_find(const StepSearchPlan *plan, StepFindings *found, GError **error) {
    *found = (StepFindings){g_array_new(false, false, sizeof(CommitSpan)),
                            g_array_new(false, false, sizeof(CommitSpan)),
                            .gradual = g_array_new(false, false, sizeof(GradualGrowth))};
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(results, (int)plan->line->len);
    StepSearch search = {plan, results};
    look_at(&search, 0, NULL);
    look_at(&search, plan->line->len - 1, NULL);
    if (!look_at_history(&search, found, error) || !narrow(&search, found, error)) return false;
    for (guint series = 0; series < plan->watched->len; series++)
        collect_series(&search, series, found);
    g_array_sort(found->rises, largest_rise_first);
    g_array_sort(found->falls, largest_fall_first);
    g_array_sort(found->gradual, largest_growth_first);
    g_autofree bool *is_listed = g_new0(bool, plan->line->len);
    drop_repeats(found->rises, is_listed);
    drop_repeats(found->falls, is_listed);
    return true;
}

void step_findings_doubt(StepFindings *found, const CommitSpan *rise) {
    guint index = 0;
    while (index < found->gradual->len &&
           g_array_index(found->gradual, GradualGrowth, index).series != rise->series)
        index++;
    if (index == found->gradual->len)
        g_array_append_val(found->gradual, ((GradualGrowth){rise->series, .ratio = 1}));
    g_array_index(found->gradual, GradualGrowth, index).ratio *= rise->judgement.ratio.value;
    g_array_sort(found->gradual, largest_growth_first);
}

void step_findings_clear(StepFindings *found) {
    g_clear_pointer(&found->rises, g_array_unref);
    g_clear_pointer(&found->falls, g_array_unref);
    g_clear_pointer(&found->gradual, g_array_unref);
}
