// Builds revisions and runs a suite's benchmarks on them, through a pool of jobs. Only this process
// reads and writes the history: each benchmark's results are stored as soon as it has run.
#pragma once

#include "history/history.h"
#include "jobs/pool.h"
#include "regress/revision.h"
#include "regress/workspace.h"

// What these point to must outlive the Runner, and its results.
typedef struct {
    const Suite *suite;
    const CpuModel *model;
    Workspace *workspace;
    JobPoolOptions jobs;
    const char *machine; // NULL for the usual names
    History *history;    // or NULL
    void (*warn)(const char *sentence);
} RunnerOptions;

typedef struct Runner Runner;

// Revisions' results point into the Runner, so free it last.
Runner *runner_new(const RunnerOptions *options, GError **error);
void runner_free(Runner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runner, runner_free)

const RunnerOptions *runner_options(const Runner *runner);

// Those of every run so far, each with its benchmark's name. `warn` has been given them.
const Warnings *runner_warnings(const Runner *runner);

typedef enum { REUSE_NOTHING, REUSE_SUCCESSES, REUSE_EVERYTHING } Reuse;
typedef enum { STORE_NOTHING, STORE_OFF_TREND, STORE_IN_TREND } Storing;

typedef struct {
    Reuse reuse;
    Storing storing;
    bool by_function;
    const bool *wanted; // for each benchmark; NULL for all
    // Called when a revision has all of its outcomes, which may be out of order; or NULL.
    void (*on_done)(const Revision *revision, void *data);
    void *data;
} Measuring;

// Fills the absent outcomes of these Revisions, from the history or else by running them.
bool runner_measure(Runner *runner, const GPtrArray *revisions, const Measuring *measuring,
                    GError **error);
bool runner_measure_two(Runner *runner, Revision *first, Revision *second,
                        const Measuring *measuring, GError **error);

// Only from the history.
bool runner_recall(Runner *runner, Revision *revision, const Measuring *measuring, GError **error);

static inline bool runner_lacks(const Revision *revision, guint benchmark,
                                const Measuring *measuring) {
    return revision->outcomes[benchmark].state == OUTCOME_ABSENT &&
           (!measuring->wanted || measuring->wanted[benchmark]);
}
