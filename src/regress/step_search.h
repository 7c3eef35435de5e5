// Finds the steps along one line of commits: where a figure that got worse from end to end moves
// past its threshold from one commit to the next.
//
// The commits that have been measured divide the line into spans. The search always halves the span
// over which a figure grew most, until no span that has unmeasured commits is past the threshold.
// So the largest step is found first, each step takes about log2(commits) builds, and what the
// small spans add up to is gradual growth. Spans that fell after a rise are halved too, since they
// may have undone it. A rise and a fall that cancel within one span are not seen.
//
// With several jobs, it measures ahead the commits that it may need next. It looks at those only
// when it does need them, so the answer is that of a single job.
#pragma once

#include "regress/comparison.h"
#include "regress/runner.h"

// Slow growth by a large factor, or a long run of commits that do not build, could otherwise make
// the search build nearly every commit.
enum { STEP_SEARCH_MAX_BUILDS = 100 };

enum { COMMIT_HASH_BYTES = 65 }; // of SHA-256, with a null

// Told of each revision that the search has measured, with the worst change since the first
// revision. That is NULL if the revision gave no figure.
typedef void StepProgress(const Revision *revision, const MetricChange *worst);

typedef struct {
    Runner *runner;
    const RunnerRequest *request;
    const GPtrArray *line;    // Revision, oldest first. Both ends have been measured
    const GPtrArray *watched; // MetricChange between the ends, each for the worse
    StepProgress *on_step;
} StepSearchPlan;

// Two commits of the line that have a figure, with none between them that is known to have one.
typedef struct {
    const MetricChange *series; // one of the watched
    guint first, last;          // indices in the line
    const Result *old, *new;
    Judgement judgement;
    bool is_undone; // a later step took this rise back
} CommitSpan;

typedef struct {
    const MetricChange *series;
    double ratio; // of the growth that is in no step
    // One commit may hold most of the growth and still be no step, as its change is within the
    // noise of a short region. This is then its hash, and else empty.
    char noisy_commit[COMMIT_HASH_BYTES];
    double noisy_ratio;
} GradualGrowth;

typedef struct {
    // CommitSpan, each pair of commits once and the largest first. Any commits within one failed.
    GArray *rises; // those that were undone come last
    GArray *falls;
    GArray *gradual;       // GradualGrowth that is past the threshold, the largest first
    CommitSpan unsearched; // the largest that the limit left; its series is NULL if there is none
    guint recalled;        // commits whose results came from the history
} StepFindings;

bool steps_find(const StepSearchPlan *plan, StepFindings *found, GError **error);
// Counts a rise among the growth that no step explains, since measuring it again did not bear it
// out.
void step_findings_doubt(StepFindings *found, const CommitSpan *rise);
void step_findings_clear(StepFindings *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StepFindings, step_findings_clear)
