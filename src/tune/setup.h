// What the user asks a search to build, run and measure, and within what budget.
#pragma once

#include "jobs/pool.h"
#include "tune/flag_space.h"

// What a candidate's cost is: a simulated event, the size of its code, or its wall time.
typedef enum { COST_EVENT, COST_CODE_SIZE, COST_TIME } CostKind;

typedef enum { INPUT_MAIN, INPUT_HELD_OUT, INPUT_COUNT } TuneInput;

// It owns nothing.
typedef struct {
    GPtrArray *build;        // templates (template.h), run in turn
    char **run[INPUT_COUNT]; // templates; the second may be NULL
    char **base;             // the flags that every candidate starts with
    GRegex *ignored;         // lines of output that may differ; or NULL
    char **ignored_files;    // patterns for the written files that may differ; or NULL

    CostKind cost_kind;
    const char *metric;
    const char *part; // the region or harness's benchmark that it is taken of; NULL for the whole
    const CpuModel *model;
    bool by_function;
    double threshold; // see Judge; NAN to choose one that suits the metric

    double time_limit_s; // of a run; 0 to derive it from the base's
    double budget_s;     // INFINITY for none
    unsigned trials;     // UINT_MAX for no limit

    const char *folder; // for builds and the journal
    bool restarts;      // an interrupted search is not resumed
    JobPoolOptions jobs;
} TuneSetup;

// Differences on the clock up to this share count for nothing.
#define TIMED_THRESHOLD 0.02

// The user's threshold, or else the metric's.
double tune_setup_threshold(const TuneSetup *setup);

// How many native runs each trial has.
uint32_t tune_setup_trial_runs(const TuneSetup *setup);

// Whether a step of the build is not told where to write. Two such builds cannot run at once.
bool tune_setup_builds_in_place(const TuneSetup *setup);

// Fails if some flag of the space, or the path of this folder, cannot be put into the templates
// safely.
bool tune_setup_check_templates(const TuneSetup *setup, const FlagSpace *space,
                                const char *builds_folder, GError **error);

// A digest of all that a trial's result depends on, apart from the sources. The caller frees it.
char *tune_setup_digest(const TuneSetup *setup);
