#include "regress/bisect.h"

#include "base/error.h"
#include "history/git.h"
#include "regress/parts.h"

#include <string.h>

typedef enum { JUDGED_NOT_YET, JUDGED_GOOD, JUDGED_SLOW, JUDGED_SKIPPED } Judgement;
typedef enum { SEARCH_FAILED, SEARCH_FOUND, SEARCH_NOT_SLOWER, SEARCH_CONTRADICTED } SearchEnd;

// Indices in a line of commits. The first slow one is after `good`, and at most `slow`.
typedef struct {
    guint good, slow;
} CommitSpan;

typedef struct {
    Runner *runner;
    const Suite *suite;
    const char *checkout;
    BisectProgress *on_step;
    RunnerRequest request;
    Bisection *found;

    // For one line of commits.
    GPtrArray *line; // Revision, from the good one to the bad one
    GArray *overall; // MetricChange between those two
    Judgement *judgements;
    CommitSpan span;
} BisectSearch;

static Revision *revision_at(const BisectSearch *search, guint index) {
    return search->line->pdata[index];
}

// Whether the metric is one of those that got worse from end to end. A run that fails is an
// obstacle to each of its parts.
static bool is_watched(const BisectSearch *search, const MetricChange *change) {
    for (guint i = 0; i < search->overall->len; i++) {
        const MetricChange *whole = &g_array_index(search->overall, MetricChange, i);
        if (whole->verdict != VERDICT_WORSE) continue;
        if (whole->benchmark == change->benchmark && whole->metric == change->metric) return true;
        if (change->benchmark == whole->benchmark->whole && change_obstacle(change) &&
            !change_obstacle(change)->is_missing)
            return true;
    }
    return false;
}

static Judgement judge_against(const BisectSearch *search, const Revision *base,
                               const Revision *revision) {
    for (guint i = 0; i < revision->outcome_count; i++)
        if (runner_lacks(revision, i, &search->request)) return JUDGED_NOT_YET;
    g_autoptr(GArray) changes = compare_revisions(search->suite, base, revision);
    Judgement judgement = JUDGED_GOOD;
    for (guint i = 0; i < changes->len; i++) {
        const MetricChange *change = &g_array_index(changes, MetricChange, i);
        if (!is_watched(search, change)) continue;
        if (change->verdict == VERDICT_WORSE) return JUDGED_SLOW;
        if (change->verdict == VERDICT_FAILS || change->verdict == VERDICT_INCOMPLETE ||
            change->verdict == VERDICT_REMOVED)
            judgement = JUDGED_SKIPPED;
    }
    return judgement;
}

static Judgement judgement_of(const BisectSearch *search, const Revision *revision) {
    return judge_against(search, revision_at(search, 0), revision);
}

static void apply_judgement(BisectSearch *search, guint index, Judgement judgement) {
    search->judgements[index] = judgement;
    if (judgement == JUDGED_GOOD) search->span.good = index;
    if (judgement == JUDGED_SLOW) search->span.slow = index;
}

// The middle of the longest run of unjudged commits in the span, or 0 if there is none. That halves
// the span as usual, and steps around commits that had to be skipped.
static guint choose(const BisectSearch *search, CommitSpan span) {
    guint chosen = 0, longest = 0, run = 0;
    for (guint i = span.good + 1; i < span.slow; i++) {
        run = search->judgements[i] == JUDGED_NOT_YET ? run + 1 : 0;
        if (run <= longest) continue;
        longest = run;
        chosen = i - run / 2;
    }
    return chosen;
}

// The commit to judge next, and then those that the search may need after it, breadth first, until
// there is one for each job.
static GPtrArray *choose_ahead(const BisectSearch *search) {
    GPtrArray *chosen = g_ptr_array_new();
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(CommitSpan));
    g_array_append_val(spans, search->span);
    unsigned parallel = runner_options(search->runner)->jobs.parallel;
    for (guint i = 0; i < spans->len && chosen->len < parallel; i++) {
        CommitSpan span = g_array_index(spans, CommitSpan, i);
        guint middle = choose(search, span);
        if (!middle) continue;
        if (judgement_of(search, revision_at(search, middle)) == JUDGED_NOT_YET)
            g_ptr_array_add(chosen, revision_at(search, middle));
        CommitSpan halves[] = {{span.good, middle}, {middle, span.slow}};
        g_array_append_vals(spans, halves, 2);
    }
    return chosen;
}

// Judges every commit that has stored results, up to the first slow one.
static bool narrow_by_history(BisectSearch *search, GError **error) {
    for (guint i = 1; i < search->span.slow; i++) {
        if (!runner_recall(search->runner, revision_at(search, i), &search->request, error))
            return false;
        Judgement judgement = judgement_of(search, revision_at(search, i));
        search->found->reused += judgement != JUDGED_NOT_YET;
        apply_judgement(search, i, judgement);
    }
    return true;
}

static bool narrow(BisectSearch *search, GError **error) {
    static const char *const words[] = {
        [JUDGED_GOOD] = "good", [JUDGED_SLOW] = "slow", [JUDGED_SKIPPED] = "skipped"};
    for (guint index; (index = choose(search, search->span));) {
        const Revision *revision = revision_at(search, index);
        if (judgement_of(search, revision) == JUDGED_NOT_YET) {
            g_autoptr(GPtrArray) ahead = choose_ahead(search);
            if (!runner_measure(search->runner, ahead, &search->request, error)) return false;
        }
        Judgement judgement = judgement_of(search, revision);
        apply_judgement(search, index, judgement);
        search->on_step(revision, words[judgement], search->span.slow - search->span.good);
    }
    return true;
}

static SearchEnd explain_not_slower(const BisectSearch *search, GError **error) {
    for (guint i = 0; i < search->overall->len; i++) {
        const MetricChange *change = &g_array_index(search->overall, MetricChange, i);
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
              "no metric is worse at the bad revision by more than its threshold%s, so there is "
              "nothing to find; 'misscope compare' shows the changes",
              changes_count(search->overall, VERDICT_UNCLEAR) ? " and its noise" : "");
    return SEARCH_NOT_SLOWER;
}

static const MetricChange *main_change(const BisectSearch *search, const GArray *changes) {
    const MetricChange *main = changes_worst(changes);
    // The last of many small steps is itself within the threshold.
    for (guint i = 0; !main && i < changes->len; i++)
        if (is_watched(search, &g_array_index(changes, MetricChange, i)))
            main = &g_array_index(changes, MetricChange, i);
    return main;
}

static void clear_finding(Bisection *found) {
    g_clear_pointer(&found->changes, g_array_unref);
    g_clear_pointer(&found->before, revision_free);
    g_clear_pointer(&found->culprit, revision_free);
    g_clear_pointer(&found->untested, g_ptr_array_unref);
}

// Measures both ends of the final span again, by function, and makes them the finding.
static SearchEnd confirm(BisectSearch *search, GError **error) {
    CommitSpan span = search->span;
    g_autoptr(Revision) before =
        revision_new(&revision_at(search, span.good)->commit, search->suite);
    g_autoptr(Revision) culprit =
        revision_new(&revision_at(search, span.slow)->commit, search->suite);
    RunnerRequest anew = search->request;
    anew.reuse = REUSE_NOTHING;
    anew.storing = STORE_NOTHING;
    anew.by_function = true;
    if (!runner_measure_two(search->runner, before, culprit, &anew, error)) return SEARCH_FAILED;
    if (judgement_of(search, before) != JUDGED_GOOD ||
        judgement_of(search, culprit) != JUDGED_SLOW) {
        error_set(
            error, ERROR_FAILED,
            "the search ended at %s, but measuring it and the commit before it again gave "
            "other results; judge by simulated metrics, or raise the threshold or the repeats",
            culprit->commit.hash);
        return SEARCH_CONTRADICTED;
    }
    Bisection *found = search->found;
    clear_finding(found);
    found->changes = compare_revisions(search->suite, before, culprit);
    found->main = main_change(search, found->changes);
    found->slower_later |=
        judge_against(search, culprit, revision_at(search, search->line->len - 1)) == JUDGED_SLOW;
    found->before = g_steal_pointer(&before);
    found->culprit = g_steal_pointer(&culprit);
    found->untested = g_ptr_array_new_with_free_func((GDestroyNotify)revision_free);
    for (guint i = span.good + 1; i < span.slow; i++)
        g_ptr_array_add(found->untested,
                        revision_new(&revision_at(search, i)->commit, search->suite));
    return SEARCH_FOUND;
}

static GPtrArray *list_line(const BisectSearch *search, const char *good, const char *bad,
                            GError **error) {
    g_autoptr(Revision) first = revision_named(search->checkout, good, search->suite, error);
    g_autoptr(Revision) last =
        first ? revision_named(search->checkout, bad, search->suite, error) : NULL;
    if (!last) return NULL;
    g_autoptr(GPtrArray) line = revisions_descending(search->checkout, first->commit.hash,
                                                     last->commit.hash, search->suite, error);
    if (!line) return NULL;
    if (!line->len) {
        error_set(error, ERROR_BAD_INPUT,
                  "'%s' is not an ancestor of '%s'; name the older, good revision first", good,
                  bad);
        return NULL;
    }
    g_ptr_array_insert(line, 0, g_steal_pointer(&first));
    return g_steal_pointer(&line);
}

// `search` is a copy, whose part for one line of commits lasts as long as the call.
static SearchEnd search_line(BisectSearch search, const char *good, const char *bad,
                             GError **error) {
    g_autoptr(GPtrArray) line = search.line = list_line(&search, good, bad, error);
    if (!line) return SEARCH_FAILED;
    search.span = (CommitSpan){0, line->len - 1};
    Revision *first = line->pdata[0], *last = line->pdata[line->len - 1];
    RunnerRequest at_ends = search.request;
    // A stored failure at either end would stop the whole search, so it is tried again.
    at_ends.reuse = MIN(at_ends.reuse, REUSE_SUCCESSES);
    if (!runner_measure_two(search.runner, first, last, &at_ends, error)) return SEARCH_FAILED;
    if (!search.found->culprit &&
        !revisions_check_chosen_parts((const Revision *[]){first, last}, 2, error))
        return SEARCH_FAILED;
    g_autoptr(GArray) overall = search.overall = compare_revisions(search.suite, first, last);
    if (!changes_worst(overall)) return explain_not_slower(&search, error);
    g_autofree Judgement *judgements = search.judgements = g_new0(Judgement, line->len);
    // From here on, only the benchmarks that got worse are run.
    g_autofree bool *wanted = g_new0(bool, search.suite->benchmarks->len);
    search.request.wanted = wanted;
    for (guint i = 0; i < overall->len; i++) {
        const MetricChange *change = &g_array_index(overall, MetricChange, i);
        wanted[suite_index_of(search.suite, change->benchmark)] |= change->verdict == VERDICT_WORSE;
    }
    return narrow_by_history(&search, error) && narrow(&search, error) ? confirm(&search, error)
                                                                       : SEARCH_FAILED;
}

// If a search that used stored results finds nothing, it is repeated without them. After a change
// of compiler, say, they differ from new results, and can hide a slowdown or feign one.
static SearchEnd search_and_check(BisectSearch search, const char *good, const char *bad,
                                  GError **error) {
    guint reused = search.found->reused;
    SearchEnd end = search_line(search, good, bad, error);
    if (end == SEARCH_FOUND || end == SEARCH_FAILED || search.found->reused == reused) return end;
    g_clear_error(error);
    search.found->reused = reused;
    search.request.reuse = REUSE_NOTHING;
    search.request.storing = STORE_NOTHING;
    end = search_line(search, good, bad, error);
    search.found->was_stale |= end == SEARCH_FOUND;
    return end;
}

// Searches each branch that the culprit merges into the commit before it, until one is slower.
static SearchEnd search_branches(const BisectSearch *search, GError **error) {
    const Bisection *found = search->found;
    g_autofree char *all = g_strconcat(found->culprit->commit.hash, "^@", NULL);
    g_autofree char *parents =
        git_output(search->checkout, (const char *[]){"rev-parse", all, NULL}, error);
    if (!parents) return SEARCH_FAILED;
    for (char *rest = parents, *branch; (branch = strsep(&rest, "\n"));) {
        const char *words[] = {"merge-base", found->before->commit.hash, branch, NULL};
        g_autofree char *fork = NULL;
        if (!git_optional_output(search->checkout, words, &fork, error)) return SEARCH_FAILED;
        if (!fork || strcmp(fork, branch) == 0) continue;
        g_autoptr(GError) cause = NULL;
        SearchEnd end = search_and_check(*search, fork, branch, &cause);
        if (end == SEARCH_FOUND) return end;
        if (end == SEARCH_FAILED) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return end;
        }
    }
    return SEARCH_NOT_SLOWER;
}

// The merge itself stays the answer if no branch alone is slower.
static bool search_merged_branches(const BisectSearch *search, GError **error) {
    for (Bisection *found = search->found; !found->untested->len;) {
        g_autoptr(Revision) merge = revision_new(&found->culprit->commit, search->suite);
        SearchEnd end = search_branches(search, error);
        if (end != SEARCH_FOUND) return end != SEARCH_FAILED;
        if (!found->merge) found->merge = g_steal_pointer(&merge);
    }
    return true;
}

static void count_revision(const Revision *revision, void *data) {
    Bisection *found = data;
    ++*(revision_was_built(revision) ? &found->built : &found->reused);
}

Bisection *bisect(Runner *runner, const char *good, const char *bad, BisectProgress *on_step,
                  GError **error) {
    g_autoptr(Bisection) found = g_new0(Bisection, 1);
    BisectSearch search = {
        .runner = runner,
        .suite = runner_options(runner)->suite,
        .checkout = runner_options(runner)->checkout,
        .on_step = on_step,
        .request = {REUSE_EVERYTHING, STORE_OFF_TREND, .on_done = count_revision, .data = found},
        .found = found,
    };
    bool is_found = search_and_check(search, good, bad, error) == SEARCH_FOUND &&
                    search_merged_branches(&search, error);
    return is_found ? g_steal_pointer(&found) : NULL;
}

void bisection_free(Bisection *bisection) {
    clear_finding(bisection);
    g_clear_pointer(&bisection->merge, revision_free);
    g_free(bisection);
}
