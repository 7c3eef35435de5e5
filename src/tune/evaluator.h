// Builds, checks and measures the settings that a search asks for, within a budget.
//
//     g_autoptr(Evaluator) evaluator = evaluator_new(&setup, space, NULL, error);   // tries the
//     base evaluator_try(evaluator, &rules, settings, count);                            // any
//     number if (!evaluator_finish(evaluator, error)) ...
//
// An interruption, or a failure of misscope itself, sticks: every later call returns at once, and
// evaluator_finish() reports it. So the searches need no error handling of their own. The journal
// then stays, for the same search to resume.
#pragma once

#include "tune/steps.h"
#include "tune/trial_log.h"

typedef struct Evaluator Evaluator;

// How a search stands. It points into the evaluator.
typedef struct {
    const TuneSetup *setup;
    const TrialLog *log;
    const Warnings *warnings;
    const char *phase;
    bool judges_by_clock; // in this phase, so the log's `fastest` matters and not its `best`
    Origin origin;        // of costs
    double trial_s;       // what the trial of a new binary takes
    TuneSeconds seconds;

    double spent_s;         // including the time before an interruption
    unsigned earlier_count; // trials from before it
    unsigned resumed_count; // how many of those the search has asked for again
    bool journal_was_stale; // the base has changed since, so there are none
} SearchStatus;

typedef void SearchProgress(const SearchStatus *status);

// The errors say what is wrong with the templates or the base. The setup must outlive the
// evaluator. `show_progress`, unless it is NULL, is called before each wait for a job.
Evaluator *evaluator_new(const TuneSetup *setup, FlagSpace *space, SearchProgress *show_progress,
                         GError **error);
bool evaluator_finish(Evaluator *evaluator, GError **error);
void evaluator_free(Evaluator *evaluator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evaluator, evaluator_free)

const TuneSetup *evaluator_setup(const Evaluator *evaluator);
const TrialLog *evaluator_log(const Evaluator *evaluator);
SearchStatus evaluator_status(const Evaluator *evaluator);
bool evaluator_has_failed(const Evaluator *evaluator);

// Names what the search does from now on, for the display of its progress.
void evaluator_announce_phase(Evaluator *evaluator, const char *phase);

// How far trials may go, and what each involves. Both limits count from the start of the search.
typedef struct {
    double deadline_s; // no trial starts later than this
    unsigned trial_limit;
    bool retimes;          // a candidate that is among the fastest gets more runs
    bool skips_simulation; // so new candidates have no cost, only a time
} TrialRules;

// Tries those of the settings that the log lacks. Returns false if the rules did not allow all.
bool evaluator_try(Evaluator *evaluator, const TrialRules *rules, const Setting *const *settings,
                   size_t count);

// Adds the trials from before an interruption to the log, as far as the rules allow.
void evaluator_recall(Evaluator *evaluator, const TrialRules *rules);

// The rest are for candidates that have had their trial. Any of them can reject the candidate.

// Times one run, with the machine to itself. NAN if the candidate is rejected.
double evaluator_time(Evaluator *evaluator, TuneInput input, Candidate *candidate);

// Its cost, which is simulated now if it has not been.
double evaluator_cost(Evaluator *evaluator, Candidate *candidate);

// The simulated metric on the held-out input; NAN if that run fails.
double evaluator_held_out_cost(Evaluator *evaluator, Candidate *candidate);
