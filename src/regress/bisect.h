// Finds the commits that made a bad revision slower than a good one.
//
// It searches along first parents (step_search.h), and then within the branches that slow merges
// brought in. The two commits of every step that it reports are measured anew, by function.
#pragma once

#include "regress/step_search.h"

typedef struct {
    Revision *before, *after;
    GArray *changes;          // MetricChange, between them
    const MetricChange *main; // the one of those that made it a step
    GPtrArray *untested;      // Revisions between them, which fail: the cause may be in any
    Revision *merge;          // that brought it in; or NULL
    bool is_undone;           // by a later commit
    bool slower_later;        // the bad revision is past the threshold against this one too
} BisectStep;

typedef struct {
    // BisectStep, the largest first.
    GPtrArray *steps;    // for the worse; those that were undone come last
    GPtrArray *speedups; // that came after one of those
    guint omitted_steps; // smaller ones, past the limit of a report

    GArray *gradual;   // GradualGrowth
    BisectStep *whole; // from the good revision to the bad one, if any growth is gradual; else NULL

    // The largest rise that the limit on builds left unsearched; or NULL.
    Revision *unsearched_from, *unsearched_to;

    bool was_stale;      // stored results proved wrong, and the search was made without
    guint built, reused; // revisions
} Bisection;

// It is an error if `bad` is not slower.
Bisection *bisect(Runner *runner, const char *good, const char *bad, StepProgress *on_step,
                  GError **error);

// The largest step that was not undone, or NULL if no commit is to blame.
static inline const BisectStep *bisection_culprit(const Bisection *found) {
    const BisectStep *step = found->steps->len ? found->steps->pdata[0] : NULL;
    return step && !step->is_undone ? step : NULL;
}

void bisection_free(Bisection *bisection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bisection, bisection_free)
