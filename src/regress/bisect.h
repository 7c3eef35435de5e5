// Finds the first commit at which a metric is past its threshold, against a good revision.
//
// It searches along first parents, and then within the branch that a slow merge brought in. With
// several jobs it measures ahead the commits that the search may need next, so the answer is that
// of a single job. The two commits at the end are always measured anew, by function.
#pragma once

#include "regress/comparison.h"
#include "regress/runner.h"

typedef struct {
    Revision *before, *culprit; // the last that is known to be good, and the first slow one
    GArray *changes;            // MetricChange, between them
    const MetricChange *main;   // the one of those to show first
    GPtrArray *untested;        // Revisions between them, which fail: the cause may be in any
    Revision *merge;            // that brought the culprit in; or NULL
    bool slower_later;          // the bad revision is past the threshold against the culprit too
    bool was_stale;             // stored results proved wrong, and the search was made without
    guint built, reused;        // revisions
} Bisection;

// `on_step` is told of each revision that the search has judged, with a word for it.
typedef void BisectProgress(const Revision *revision, const char *judgement, guint left);

// It is an error if `bad` is not slower.
Bisection *bisect(Runner *runner, const char *good, const char *bad, BisectProgress *on_step,
                  GError **error);

void bisection_free(Bisection *bisection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bisection, bisection_free)
