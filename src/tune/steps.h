// A step is one command of a trial: part of a build, a run or a simulation. This module runs steps
// as jobs, keeps count of where the time goes, and turns a step's result into a verdict.
#pragma once

#include "tune/candidate.h"
#include "tune/reference.h"

typedef enum {
    STEP_BUILD,
    STEP_RUN,
    STEP_SIMULATE,
    STEP_TRACE, // a run that finds out which files the program writes
} StepKind;

typedef struct {
    StepKind kind;
    const Setting *setting;
    char *folder;        // the candidate's
    guint build_command; // its index, for STEP_BUILD
    TuneInput input;     // for the others
    uint32_t runs;       // for STEP_RUN; 0 means 1
    bool is_timed;       // so it has the machine to itself
    bool checks_clock;   // of a simulation; see jobs/clock_check.h

    // step_runner_next() sets these.
    double took_s;
    const char *wrong_file; // that a run has left unlike the base's; or NULL
} TuneStep;

// After these times, a step has hung. 0 is no limit.
typedef struct {
    double build_s, run_s[INPUT_COUNT], simulation_s;
} StepLimits;

// Seconds of work, added up over parallel jobs. `own` is all that is not a build, a run or a
// simulation, and includes starting the jobs.
typedef struct {
    double building, running, simulating, own;
} TuneSeconds;

// What {out} stands for in a candidate's folder. The caller frees it.
char *step_out_path(const char *folder);

GStrv step_command(const TuneSetup *setup, const TuneStep *step);

// Gives the candidate what a successful run or simulation on the main input has measured.
void step_note_cost(const TuneSetup *setup, const TuneStep *step, const JobResult *result,
                    Candidate *candidate);

typedef struct StepRunner StepRunner;

// What these point to must outlive the runner.
typedef struct {
    const TuneSetup *setup;
    const char *builds_folder;
    Reference *reference;
    Warnings *warnings; // gets those of the runs
    void (*before_wait)(void *data);
    void *data;
} StepRunnerOptions;

StepRunner *step_runner_new(const StepRunnerOptions *options, GError **error);
void step_runner_free(StepRunner *runner);

// A new, empty folder for a candidate. All such paths are equally long, so that they move nothing
// on the program's stack.
char *step_runner_make_folder(StepRunner *runner, GError **error);

// The step must last until its result has been taken, of which it is the tag.
bool step_runner_start(StepRunner *runner, TuneStep *step, const StepLimits *limits,
                       GError **error);

// Waits for any step that was started.
JobResult *step_runner_next(StepRunner *runner, GError **error);

// Both of those, while no other step is under way.
JobResult *step_runner_do(StepRunner *runner, TuneStep *step, const StepLimits *limits,
                          GError **error);

// Rejects the candidate unless the step succeeded and, if it is a run, printed and wrote what the
// base does. Returns false only for an error.
bool step_runner_judge(StepRunner *runner, const TuneStep *step, const JobResult *result,
                       Candidate *candidate, GError **error);

TuneSeconds step_runner_seconds(const StepRunner *runner);
