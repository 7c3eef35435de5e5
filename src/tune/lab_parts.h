// What the lab's files share.
#pragma once

#include "tune/lab.h"

typedef enum { STEP_BUILD, STEP_RUN, STEP_SIMULATE, STEP_TRACE } StepKind;

// One job, for the candidate in `folder`. It is the job's tag.
typedef struct {
    StepKind kind;
    guint index; // of the build's command, or the Input
    const Setting *setting;
    char *folder;
    uint32_t runs;
    bool is_timed, is_retiming;
    double took_s;
    const char *wrong_file; // that a run has left unlike the base's; or NULL
} Step;

double lab_clock_s(void);

// A new, empty folder, and what {out} stands for there. All such paths are equally long, so that
// they move nothing on the program's stack.
char *lab_new_folder(Lab *lab);
char *lab_out_path(const char *folder);

GStrv lab_command(const Lab *lab, const Step *step);
bool lab_start(Lab *lab, Step *step);
JobResult *lab_next(Lab *lab); // NULL if the lab has failed
JobResult *lab_do(Lab *lab, Step *step);

// Rejects the outcome unless the step succeeded and, if it is a run, printed and wrote what the
// base does.
bool lab_check(Lab *lab, const Step *step, const JobResult *result, Outcome *outcome);

// Notes what a successful run or simulation measured.
void lab_note_cost(Lab *lab, const Step *step, const JobResult *result, Outcome *outcome);
void lab_note_trial(Lab *lab, const Setting *setting, Outcome *outcome);
// Finds `best` and `fastest` again, after an outcome has changed since its trial.
void lab_rank_afresh(Lab *lab);

// Differences on the clock up to this share count for nothing.
#define TIMED_THRESHOLD 0.02

// Runs for each trial: the least time counts where time is the metric.
uint32_t lab_trial_runs(const Lab *lab);

bool lab_check_templates(const Lab *lab, const FlagSpace *space, GError **error);
bool lab_try_base(Lab *lab, const Setting *base, GError **error);

// Fails the lab, after a run of the base was rejected.
void lab_refuse_unsteady_base(Lab *lab, Input input);
