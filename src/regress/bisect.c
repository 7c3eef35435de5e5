#include "regress/bisect.h"

#include "base/error.h"
#include "history/git.h"
#include "regress/parts.h"

#include <math.h>
#include <string.h>

// Each step that is reported takes two more builds.
enum { MAX_STEPS = 20, MAX_SPEEDUPS = 5 };

typedef enum { SEARCH_FAILED, SEARCH_FOUND, SEARCH_NOT_SLOWER, SEARCH_CONTRADICTED } SearchEnd;

typedef struct {
    guint built, reused; // revisions
    bool was_stale;
} BisectTally;

// It is passed by value where a search changes it for those that it starts.
typedef struct {
    Runner *runner;
    const RunnerOptions *options;
    StepProgress *on_step;
    RunnerRequest request;
    BisectTally *tally;
    const BisectStep *merge; // whose branch is being searched; or NULL
} BisectSearch;

// The search of one line of commits.
typedef struct {
    const BisectSearch *search;
    GPtrArray *line; // Revision, from the good one to the bad one
    Bisection *found;
    bool has_other_figures; // a commit that was measured anew did not give what the search had seen
    const Revision *doubted;  // the first commit whose step was then gone; or NULL
    GPtrArray *doubted_rises; // CommitSpan: all such rises that were not undone
} LineSearch;

static void step_free(BisectStep *step) {
    if (step->changes) g_array_unref(step->changes);
    revision_free(step->before);
    revision_free(step->after);
    g_ptr_array_unref(step->untested);
    g_clear_pointer(&step->merge, revision_free);
    g_free(step);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BisectStep, step_free)

static Bisection *bisection_new(void) {
    Bisection *found = g_new0(Bisection, 1);
    found->steps = g_ptr_array_new_with_free_func((GDestroyNotify)step_free);
    found->speedups = g_ptr_array_new_with_free_func((GDestroyNotify)step_free);
    found->gradual = g_array_new(false, false, sizeof(GradualGrowth));
    return found;
}

void bisection_free(Bisection *bisection) {
    g_ptr_array_unref(bisection->steps);
    g_ptr_array_unref(bisection->speedups);
    g_array_unref(bisection->gradual);
    g_clear_pointer(&bisection->whole, step_free);
    g_clear_pointer(&bisection->unsearched_from, revision_free);
    g_clear_pointer(&bisection->unsearched_to, revision_free);
    g_free(bisection);
}

static GArray *compare(const BisectSearch *search, const Revision *old, const Revision *new) {
    return compare_revisions(search->options->suite, search->options->model, old, new);
}

static Revision *unmeasured_copy(const LineSearch *line, guint index) {
    const Revision *revision = line->line->pdata[index];
    return revision_new(&revision->commit, line->search->options->suite);
}

static bool has_moved(const MetricChange *series, const Result *old, const Result *new) {
    return series->metric->kind == METRIC_SIMULATED &&
           change_judge_results(series, old, new).verdict != VERDICT_SAME;
}

// Measures both ends of the span again, by function. The step's `main` is NULL if they do not bear
// the span out.
static BisectStep *confirm(LineSearch *line, const CommitSpan *span, GError **error) {
    const BisectSearch *search = line->search;
    g_autoptr(BisectStep) step = g_new0(BisectStep, 1);
    step->before = unmeasured_copy(line, span->first);
    step->after = unmeasured_copy(line, span->last);
    step->untested = g_ptr_array_new_with_free_func((GDestroyNotify)revision_free);
    step->is_undone = span->is_undone;
    RunnerRequest anew = search->request;
    anew.reuse = REUSE_NOTHING;
    anew.storing = STORE_NOTHING;
    anew.by_function = true;
    if (!runner_measure_two(search->runner, step->before, step->after, &anew, error)) return NULL;
    step->changes = compare(search, step->before, step->after);
    const MetricChange *main = changes_find_like(step->changes, span->series, NULL);
    ChangeVerdict expected = span->judgement.ratio.value > 1 ? VERDICT_WORSE : VERDICT_BETTER;
    if (main && main->verdict == expected) {
        step->main = main;
        line->has_other_figures |=
            has_moved(main, span->old, main->old) || has_moved(main, span->new, main->new);
        step->slower_later =
            change_judge_results(main, span->new, span->series->new).verdict == VERDICT_WORSE;
    } else {
        line->has_other_figures = true;
        if (!line->doubted) line->doubted = line->line->pdata[span->last];
        if (expected == VERDICT_WORSE && !span->is_undone)
            g_ptr_array_add(line->doubted_rises, (void *)span);
    }
    return g_steal_pointer(&step);
}

static bool confirm_steps(LineSearch *line, const GArray *spans, guint limit, GPtrArray *steps,
                          GError **error) {
    for (guint i = 0; i < MIN(spans->len, limit); i++) {
        const CommitSpan *span = &g_array_index(spans, CommitSpan, i);
        g_autoptr(BisectStep) step = confirm(line, span, error);
        if (!step) return false;
        if (!step->main) continue;
        for (guint between = span->first + 1; between < span->last; between++)
            g_ptr_array_add(step->untested, unmeasured_copy(line, between));
        g_ptr_array_add(steps, g_steal_pointer(&step));
    }
    return true;
}

// No step explains gradual growth, so the two ends of the line are compared by function.
static bool confirm_gradual_growth(LineSearch *line, const GArray *gradual, GError **error) {
    if (!gradual->len) return true;
    const MetricChange *series = g_array_index(gradual, GradualGrowth, 0).series;
    CommitSpan ends = {series,      0,           line->line->len - 1,
                       series->old, series->new, .judgement = {series->ratio, series->verdict}};
    g_autoptr(BisectStep) whole = confirm(line, &ends, error);
    if (!whole || !whole->main) return whole != NULL;
    for (guint i = 0; i < gradual->len; i++) {
        GradualGrowth growth = g_array_index(gradual, GradualGrowth, i);
        growth.series = changes_find_like(whole->changes, growth.series, NULL);
        if (growth.series && growth.series->verdict == VERDICT_WORSE)
            g_array_append_val(line->found->gradual, growth);
    }
    line->found->whole = g_steal_pointer(&whole);
    return true;
}

static bool confirm_findings(LineSearch *line, StepFindings *findings, GError **error) {
    Bisection *found = line->found;
    found->omitted_steps = findings->rises->len - MIN(findings->rises->len, MAX_STEPS);
    if (findings->unsearched.series) {
        found->unsearched_from = unmeasured_copy(line, findings->unsearched.first);
        found->unsearched_to = unmeasured_copy(line, findings->unsearched.last);
    }
    if (!confirm_steps(line, findings->rises, MAX_STEPS, found->steps, error)) return false;
    // Of a merged branch, only the steps for the worse are wanted.
    if (line->search->merge) return true;
    // Else a small step would take the blame for a large one. With no step left, the search fails.
    for (guint i = 0; bisection_culprit(found) && i < line->doubted_rises->len; i++)
        step_findings_doubt(findings, line->doubted_rises->pdata[i]);
    return confirm_steps(line, findings->falls, MAX_SPEEDUPS, found->speedups, error) &&
           confirm_gradual_growth(line, findings->gradual, error);
}

static SearchEnd explain_not_slower(const GArray *overall, GError **error) {
    for (guint i = 0; i < overall->len; i++) {
        const MetricChange *change = &g_array_index(overall, MetricChange, i);
        const BenchmarkOutcome *obstacle = change_obstacle(change);
        if (!obstacle || obstacle->is_missing) continue;
        const char *log = obstacle->log ? obstacle->log : "";
        error_set(error, obstacle->is_incomplete ? ERROR_INCOMPLETE : ERROR_BAD_INPUT,
                  "'%s' has no result at the %s revision, where %s; choose another%s%s",
                  change->benchmark->name, obstacle == change->new_outcome ? "bad" : "good",
                  obstacle->results[0].message, *log ? ":\n" : "", log);
        return SEARCH_NOT_SLOWER;
    }
    error_set(error, ERROR_BAD_INPUT,
              "no benchmark is worse at the bad revision by more than its threshold%s, so there is "
              "nothing to find; 'misscope compare' shows the changes",
              changes_count(overall, VERDICT_UNCLEAR) ? " and its noise" : "");
    return SEARCH_NOT_SLOWER;
}

static GPtrArray *list_line(const RunnerOptions *options, const char *good, const char *bad,
                            GError **error) {
    g_autoptr(Revision) first = revision_named(options->checkout, good, options->suite, error);
    g_autoptr(Revision) last =
        first ? revision_named(options->checkout, bad, options->suite, error) : NULL;
    if (!last) return NULL;
    g_autoptr(GPtrArray) line = revisions_descending(options->checkout, first->commit.hash,
                                                     last->commit.hash, options->suite, error);
    bool is_shallow;
    if (!line || (!line->len && !git_check_shallow(options->checkout, &is_shallow, error)))
        return NULL;
    if (!line->len) {
        error_set(error, ERROR_BAD_INPUT, "'%s' is not an ancestor of '%s'%s", good, bad,
                  is_shallow ? " in this shallow clone; " GIT_SHALLOW_REMEDY
                             : "; name the older, good revision first. 'git merge-base' finds "
                               "where two branches parted");
        return NULL;
    }
    g_ptr_array_insert(line, 0, g_steal_pointer(&first));
    return g_steal_pointer(&line);
}

// The changes for the worse. Within a merged branch, they are only those that the merge showed too.
static GPtrArray *changes_to_watch(const BisectSearch *search, const GArray *overall) {
    GPtrArray *watched = g_ptr_array_new();
    for (guint i = 0; i < overall->len; i++) {
        MetricChange *change = &g_array_index(overall, MetricChange, i);
        if (!change->is_judged || change->verdict != VERDICT_WORSE) continue;
        const MetricChange *outer =
            search->merge ? changes_find_like(search->merge->changes, change, NULL) : change;
        if (outer && outer->verdict == VERDICT_WORSE) g_ptr_array_add(watched, change);
    }
    return watched;
}

// A flag for each of the suite's benchmarks, which says whether these changes need it to be run.
static bool *benchmarks_of(const Suite *suite, const GPtrArray *changes) {
    bool *wanted = g_new0(bool, suite->benchmarks->len);
    for (guint i = 0; i < changes->len; i++) {
        const MetricChange *change = changes->pdata[i];
        wanted[suite_index_of(suite, change->benchmark)] = true;
    }
    return wanted;
}

static SearchEnd search_merges(const BisectSearch *search, Bisection *found, GError **error);

static SearchEnd search_line(BisectSearch search, const char *good, const char *bad,
                             Bisection *found, GError **error) {
    g_autoptr(GPtrArray) revisions = list_line(search.options, good, bad, error);
    if (!revisions) return SEARCH_FAILED;
    Revision *first = revisions->pdata[0], *last = revisions->pdata[revisions->len - 1];
    guint reused = search.tally->reused;
    RunnerRequest at_ends = search.request;
    // A stored failure at either end would stop the whole search, so it is tried again.
    at_ends.reuse = MIN(at_ends.reuse, REUSE_SUCCESSES);
    if (!runner_measure_two(search.runner, first, last, &at_ends, error)) return SEARCH_FAILED;
    if (!search.merge && !revisions_check_chosen_parts((const Revision *[]){first, last}, 2, error))
        return SEARCH_FAILED;
    g_autoptr(GArray) overall = compare(&search, first, last);
    g_autoptr(GPtrArray) watched = changes_to_watch(&search, overall);
    if (!watched->len) return explain_not_slower(overall, error);
    g_autofree bool *wanted = benchmarks_of(search.options->suite, watched);
    search.request.wanted = wanted;

    g_auto(StepFindings) findings = {0};
    StepSearchPlan plan = {search.runner, &search.request, revisions, watched, search.on_step};
    g_autoptr(GPtrArray) doubted_rises = g_ptr_array_new();
    LineSearch line = {&search, revisions, .found = found, .doubted_rises = doubted_rises};
    if (!steps_find(&plan, &findings, error) || !confirm_findings(&line, &findings, error))
        return SEARCH_FAILED;
    search.tally->reused += findings.recalled;
    bool may_be_stale = line.has_other_figures && search.tally->reused > reused;
    if (!may_be_stale && (!line.doubted || bisection_culprit(found) || found->whole))
        return search_merges(&search, found, error);
    error_set(error, ERROR_FAILED,
              "the search ended at %s, but measuring it again gave other results; judge by "
              "simulated metrics, or raise the threshold or the repeats",
              (line.doubted ? line.doubted : last)->commit.hash);
    return SEARCH_CONTRADICTED;
}

// If a search that used stored results finds nothing or is contradicted, it is repeated without
// them. Where they differ from new results, they can hide a slowdown or feign one. `found` is set
// whatever the end.
static SearchEnd search_and_check(BisectSearch search, const char *good, const char *bad,
                                  Bisection **found, GError **error) {
    guint reused = search.tally->reused;
    SearchEnd end = search_line(search, good, bad, *found = bisection_new(), error);
    if (end == SEARCH_FOUND || end == SEARCH_FAILED || search.tally->reused == reused) return end;
    g_clear_error(error);
    bisection_free(*found);
    search.tally->reused = reused;
    search.request.reuse = REUSE_NOTHING;
    search.request.storing = STORE_NOTHING;
    end = search_line(search, good, bad, *found = bisection_new(), error);
    search.tally->was_stale |= end == SEARCH_FOUND;
    return end;
}

// Adds the steps within each branch that the step's commit merges into the commit before it.
static bool search_branches(BisectSearch search, const BisectStep *merge, GPtrArray *steps,
                            GError **error) {
    const char *checkout = search.options->checkout;
    search.merge = merge;
    g_autofree char *all = g_strconcat(merge->after->commit.hash, "^@", NULL);
    g_autofree char *parents =
        git_output(checkout, (const char *[]){"rev-parse", all, NULL}, error);
    if (!parents) return false;
    for (char *rest = parents, *branch; (branch = strsep(&rest, "\n"));) {
        const char *words[] = {"merge-base", merge->before->commit.hash, branch, NULL};
        g_autofree char *fork = NULL;
        if (!git_optional_output(checkout, words, &fork, error)) return false;
        if (!fork || strcmp(fork, branch) == 0) continue;
        g_autoptr(GError) cause = NULL;
        g_autoptr(Bisection) within = NULL;
        SearchEnd end = search_and_check(search, fork, branch, &within, &cause);
        if (end == SEARCH_FAILED) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        while (end == SEARCH_FOUND && bisection_culprit(within))
            g_ptr_array_add(steps, g_ptr_array_steal_index(within->steps, 0));
    }
    return true;
}

// Whether the steps within its branches explain at least half of a merge's own. If they do not, the
// branch grew gradually, or is slow only together with what it was merged into.
static bool explain_merge(const GPtrArray *steps, const BisectStep *merge) {
    double ratio = 1;
    for (guint i = 0; i < steps->len; i++) {
        const BisectStep *step = steps->pdata[i];
        const MetricChange *change = changes_find_like(step->changes, merge->main, NULL);
        if (change && !change_obstacle(change)) ratio *= change->ratio.value;
    }
    return ratio >= sqrt(merge->main->ratio.value);
}

static int largest_step_first(const void *first, const void *second) {
    const BisectStep *a = *(BisectStep *const *)first, *b = *(BisectStep *const *)second;
    if (a->is_undone != b->is_undone) return a->is_undone - b->is_undone;
    double left = a->main->ratio.value, right = b->main->ratio.value;
    return (left < right) - (left > right);
}

// Replaces each step that is a merge with the steps within its branches.
static SearchEnd search_merges(const BisectSearch *search, Bisection *found, GError **error) {
    for (guint i = found->steps->len; i-- > 0;) {
        const BisectStep *merge = found->steps->pdata[i];
        if (merge->untested->len || merge->is_undone) continue;
        g_autoptr(GPtrArray) within = g_ptr_array_new_with_free_func((GDestroyNotify)step_free);
        if (!search_branches(*search, merge, within, error)) return SEARCH_FAILED;
        if (!explain_merge(within, merge)) continue;
        while (within->len) {
            BisectStep *step = g_ptr_array_steal_index(within, 0);
            g_clear_pointer(&step->merge, revision_free);
            step->merge = revision_new(&merge->after->commit, search->options->suite);
            step->slower_later |= merge->slower_later;
            g_ptr_array_add(found->steps, step);
        }
        g_ptr_array_remove_index(found->steps, i);
    }
    g_ptr_array_sort(found->steps, largest_step_first);
    return SEARCH_FOUND;
}

static void count_revision(const Revision *revision, void *data) {
    BisectTally *tally = data;
    ++*(revision_was_built(revision) ? &tally->built : &tally->reused);
}

Bisection *bisect(Runner *runner, const char *good, const char *bad, StepProgress *on_step,
                  GError **error) {
    BisectTally tally = {0};
    BisectSearch search = {
        .runner = runner,
        .options = runner_options(runner),
        .on_step = on_step,
        .request = {REUSE_EVERYTHING, STORE_OFF_TREND, .on_done = count_revision, .data = &tally},
        .tally = &tally,
    };
    g_autoptr(Bisection) found = NULL;
    if (search_and_check(search, good, bad, &found, error) != SEARCH_FOUND) return NULL;
    found->was_stale = tally.was_stale;
    found->built = tally.built;
    found->reused = tally.reused;
    return g_steal_pointer(&found);
}
