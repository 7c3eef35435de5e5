// Whether a change in a benchmark's figure counts. `compare`, `bisect`, `history changes` and
// `tune` all ask here, so that they cannot disagree about the same two figures.
#pragma once

#include "analysis/statistics.h"
#include "profile/counts.h"
#include "profile/judging_terms.h"

// The growth that is a regression, unless the user chooses another. It is over three times the
// noise of an estimate, and a regression of 3% passes it even if the model sees only half.
#define DEFAULT_THRESHOLD 0.01

typedef enum {
    VERDICT_SAME,    // within the threshold, or within the noise of an estimate
    VERDICT_UNCLEAR, // past the threshold, but the noise of timed runs may explain that
    VERDICT_BETTER,
    VERDICT_WORSE,
    VERDICT_OUTWEIGHED, // past the threshold, but the time decides, and that did not follow

    // These are for a benchmark that has no two figures to judge.
    VERDICT_FAILS,      // at the new revision
    VERDICT_NO_BASE,    // it fails only at the old one
    VERDICT_INCOMPLETE, // it could not be counted whole at one of them
    VERDICT_ADDED,      // only the new revision has this part
    VERDICT_REMOVED,    // only the old one has it
} ChangeVerdict;

typedef struct {
    Ratio ratio; // new over old, with the interval that the noise leaves
    ChangeVerdict verdict;
} Judgement;

// By how many cycles an estimate of this size may move when an edit changes no work.
double estimate_noise(double cycles);

// For figures that every run gives again, and of which less is better: simulated counts, which
// have no noise, and estimates. A change counts if it is past both the threshold and the noise.
Judgement judge_repeatable(Origin origin, double old, double new, double threshold);

// A simulated or estimated result of a benchmark.
typedef struct {
    double value;
    JudgingTerms terms;
    bool depends_on_threads; // see metric_depends_on_threads()
} Figure;

// Whether a result of this metric is a count that depends on the order in which threads ran.
bool metric_depends_on_threads(const char *metric, Origin origin);

// The verdict of a gate on two such results. It adds the noise that their scope has, and leaves out
// what is only due to another number of entries. Of the terms, those of `new` give the scope, the
// role and the threshold.
Judgement judge_figures(Origin origin, Figure old, Figure new);

// Gives the figure whose first entries are the smaller share of all the share that they have in the
// other. A region's first entry is cold, so its mean would otherwise grow as entries are removed.
void figures_match_entries(Figure *a, Figure *b);

// The least change of a repeatable figure that counts, as a share of it: the threshold, or its
// noise if that is larger. `unchanged` is the judgement of the figure against itself.
double least_counted_share(Judgement unchanged, double threshold);

// For figures that vary from run to run. A change counts if its whole interval is past the
// threshold.
Judgement judge_measured(Ratio ratio, double threshold);

// Unless the user lists metrics, a benchmark's time alone decides. This is the verdict of another
// of its figures, such as its instructions, which so never contradicts the time's.
ChangeVerdict verdict_beside_time(ChangeVerdict own, ChangeVerdict of_time);

// Whether a measured time is too noisy to decide: it neither shows a change nor rules out a
// regression. More instructions are then the best sign of one.
bool time_is_inconclusive(Judgement time, double threshold);
