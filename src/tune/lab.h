// Builds, checks and measures settings, within a budget, and remembers what came of each.
//
//     g_autoptr(Lab) lab = lab_new(&options, space, error);   // builds and checks the base
//     Judge judge = lab_judge(lab);
//     ... search ...
//     if (!lab_finish(lab, error)) ...
//
// The first failure of misscope itself, or an interruption, sticks: every later call returns false
// at once, and lab_finish() reports it. The journal then stays, for the same search to resume.
#pragma once

#include "analysis/statistics.h"
#include "jobs/pool.h"
#include "tune/journal.h"
#include "tune/search.h"
#include "tune/written_files.h"

typedef enum { COST_EVENT, COST_CODE_SIZE, COST_TIME } CostKind;
typedef enum { INPUT_MAIN, INPUT_HELD_OUT, INPUT_COUNT } Input;

typedef struct Lab Lab;

// All of it must outlive the lab.
typedef struct {
    GPtrArray *build;        // templates, run in turn
    char **run[INPUT_COUNT]; // templates; the second may be NULL
    char **base;
    GRegex *ignored;      // lines of output that may differ; or NULL
    char **ignored_files; // patterns for the written files that may differ; or NULL
    CostKind cost_kind;
    const char *metric;
    const CpuModel *model;
    bool by_function;
    double threshold;    // see Judge; NAN to choose one that suits the metric
    double time_limit_s; // of a run; 0 to derive it from the base's
    double budget_s;     // INFINITY for none
    unsigned trials;     // UINT_MAX for no limit
    const char *folder;
    bool restarts;
    JobPoolOptions jobs;
    void (*show_progress)(const Lab *lab);
} LabOptions;

// Seconds of this process's work, added up over parallel jobs. `own` is all that is not a build, a
// run or a simulation, and includes starting the jobs.
typedef struct {
    double building, running, simulating, own;
} LabSeconds;

struct Lab {
    const LabOptions *options;
    const char *phase;    // for progress
    double deadline_s;    // no trial starts after this much of lab_spent_s()
    unsigned trials_left; // or when this is 0
    bool retimes;         // a trial whose run is among the fastest gets more runs
    bool skips_simulation;

    Outcome *base, *best, *fastest; // of least cost and least run_s, and not rejected
    GPtrArray *tried;               // Settings in order, the base first
    GPtrArray *distinct;            // their Outcomes
    unsigned resumed_count;         // of the trials that the journal answered
    double threshold;
    double trial_s; // what a new binary takes
    Origin origin;  // of costs
    Warnings warnings;
    LabSeconds seconds;

    // The rest is private to lab*.c.
    GError *error;
    JobPool *pool;
    Journal *journal;
    GHashTable *outcomes, *outcome_of; // by digest, and by Setting
    char *folder, *builds_folder;
    char *expected_output[INPUT_COUNT];
    WrittenFiles *written_files[INPUT_COUNT]; // NULL until the base has shown which they are
    bool writes_shared_files;
    double build_limit_s, run_limit_s[INPUT_COUNT], simulation_limit_s;
    double began_s, earlier_s, awake_since_s;
    unsigned folder_count;
    uint64_t kept_bytes;
    bool is_finished;
};

// The errors say what is wrong with the templates or the base.
Lab *lab_new(const LabOptions *options, FlagSpace *space, GError **error);
bool lab_finish(Lab *lab, GError **error);
void lab_free(Lab *lab);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lab, lab_free)

// Including the time before an interruption.
double lab_spent_s(const Lab *lab);

// Returns false if the budget did not allow all of them.
bool lab_try(Lab *lab, const Setting *const *settings, size_t count);
// Takes up the trials from before an interruption, as far as `trials_left` allows.
void lab_recall(Lab *lab);
Judge lab_judge(Lab *lab);
// Judges by Outcome.run_s. Set `retimes` and `skips_simulation` first.
Judge lab_clock_judge(Lab *lab);

// NULL if it has not been tried.
Outcome *lab_outcome(const Lab *lab, const Setting *setting);

// Its cost against the base's: -0.25 is a quarter less.
double lab_change(const Lab *lab, const Outcome *outcome);

// By the metric, and by more than the threshold.
bool lab_beats_base(const Lab *lab, const Outcome *outcome);

// The rejected Outcomes, without those whose flags include all of another's with the same verdict.
GPtrArray *lab_rejections(const Lab *lab);

typedef struct {
    Outcome *outcome;
    GArray *seconds; // double
} Entrant;

// Adds `rounds` times to each Entrant, in runs that alternate and have the machine to themselves.
// An outcome can be rejected at any run, and then gets no more.
bool lab_time(Lab *lab, Input input, Entrant *entrants, size_t count, unsigned rounds);

// The metric, for COST_EVENT; NAN if that run fails.
double lab_simulate(Lab *lab, Input input, Outcome *outcome);
// Its cost, which is simulated now if it has not been. That can reject it.
double lab_cost(Lab *lab, Outcome *outcome);
