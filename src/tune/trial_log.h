// What came of each setting that a search has tried. A trial builds one setting, and measures the
// binary unless that has been seen before.
#pragma once

#include "tune/candidate.h"

// Read its fields freely, and change it only through the functions.
typedef struct {
    GPtrArray *tried;    // Settings in order, the base first
    GPtrArray *distinct; // their Candidates, each once
    GHashTable *by_setting;
    Candidate *base;           // NULL until the first trial
    Candidate *best, *fastest; // of least cost and of least run_s, among those not rejected
    double threshold;          // see Judge
} TrialLog;

// It owns neither the settings nor the candidates.
TrialLog *trial_log_new(double threshold);
void trial_log_free(TrialLog *log);

// The first trial is the base's.
void trial_log_add(TrialLog *log, const Setting *setting, Candidate *candidate);

// Finds `best` and `fastest` again, after a candidate was rejected later than at its trial.
void trial_log_rank_afresh(TrialLog *log);

// NULL if the setting has not been tried.
Candidate *trial_log_candidate(const TrialLog *log, const Setting *setting);

// Its cost against the base's: -0.25 is a quarter less.
double trial_log_change(const TrialLog *log, const Candidate *candidate);

// By the metric, and by more than the threshold.
bool trial_log_beats_base(const TrialLog *log, const Candidate *candidate);

// The rejected Candidates, fewest flags first. One is left out if it has all the flags of another
// with the same verdict, since that one explains it.
GPtrArray *trial_log_rejections(const TrialLog *log);
