// The base's trial, which comes before any search. It finds all that is wrong with the user's
// commands, and sets what the other candidates are held to: their results, and their time limits.
#pragma once

#include "tune/steps.h"

typedef struct {
    Candidate *candidate;
    StepLimits limits;
    double trial_s; // what the trial of a new binary takes
    Origin origin;  // of costs
} Baseline;

// Builds, runs and simulates the base. `options` are those of the runner; their reference learns
// the base's results. The candidate is added to `candidates`.
bool baseline_measure(StepRunner *runner, const StepRunnerOptions *options, const Setting *base,
                      GHashTable *candidates, Baseline *baseline, GError **error);

// Sets the error for a base that has been rejected after it passed at first, and returns false.
bool baseline_refuse_unsteady(const Candidate *base, TuneInput input, GError **error);
