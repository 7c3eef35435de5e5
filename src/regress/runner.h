// Builds revisions and runs a suite's benchmarks on them, through a pool of jobs. Only this process
// reads and writes the history: each benchmark's results are stored as soon as it has run.
#pragma once

#include "jobs/pool.h"
#include "regress/result_store.h"

typedef enum {
    HISTORY_UNUSED,
    HISTORY_KEPT,
    // As HISTORY_KEPT if a history is named or the usual one exists. Otherwise results are kept in
    // the workspace, where they spare later runs without leaving a file in the user's folder.
    HISTORY_CACHE,
} HistoryUse;

// What these point to must outlive the Runner, and its results.
typedef struct {
    const Suite *suite;
    const CpuModel *model;
    const char *checkout;    // the suite's folder
    const char *work_parent; // see workspace_open()
    JobPoolOptions jobs;
    HistoryUse history_use;
    const char *history_path; // NULL for HISTORY_DEFAULT_PATH
    const char *machine;      // NULL for the usual names
    void (*warn)(const char *sentence);
    void (*on_wait)(const char *folder); // for another process to leave the workspace
} RunnerOptions;

typedef struct Runner Runner;

// Revisions' results point into the Runner, so free it last.
Runner *runner_new(const RunnerOptions *options, GError **error);
void runner_free(Runner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runner, runner_free)

const RunnerOptions *runner_options(const Runner *runner);

// Those of every run so far, each with its benchmark's name. `warn` has been given them.
const Warnings *runner_warnings(const Runner *runner);

// What to measure, and how to use the history. All zero runs every benchmark and stores nothing.
typedef struct {
    ResultReuse reuse;
    ResultStoring storing;
    bool by_function, by_line; // the second needs the first
    const bool *wanted;        // for each benchmark; NULL for all
    // Called when a revision has all of its outcomes, which may be out of order; or NULL.
    void (*on_done)(const Revision *revision, void *data);
    void *data;
} RunnerRequest;

// Fills the absent outcomes of these Revisions, from the history or else by running them.
bool runner_measure(Runner *runner, const GPtrArray *revisions, const RunnerRequest *request,
                    GError **error);
bool runner_measure_two(Runner *runner, Revision *first, Revision *second,
                        const RunnerRequest *request, GError **error);

// Fills those that the history has, and runs nothing.
bool runner_recall(Runner *runner, Revision *revision, const RunnerRequest *request,
                   GError **error);

// Whether the benchmark is wanted, and has no outcome at the revision yet.
static inline bool runner_lacks(const Revision *revision, guint benchmark,
                                const RunnerRequest *request) {
    return revision->outcomes[benchmark].state == OUTCOME_ABSENT &&
           (!request->wanted || request->wanted[benchmark]);
}
