// The options that bench, compare and bisect share, and the suite and the runner that they
// describe.
//
//     g_auto(SuitePlan) plan = {0};
//     suite_plan_read(&plan, names, error);   // quick: a wrong command line ends here
//     suite_plan_start(&plan, use, error);    // takes the workspace
#pragma once

#include "cli/job_options.h"
#include "cli/run_options.h"
#include "regress/runner.h"

extern const GOptionEntry suite_options[];     // --suite, --source, --work-dir, --json
extern const GOptionEntry storing_options[];   // --db, --machine
extern const GOptionEntry benchmark_options[]; // -b, -e, --threshold

typedef struct {
    bool json;
    CpuModel model;
    Suite *suite;
    const char *suite_path, *history_path;
    char *checkout; // the suite's folder, as an absolute path
    JobPoolOptions jobs;
    Runner *runner; // once it has been started
} SuitePlan;

// `names` are benchmarks to keep, in place of those of -b; or NULL.
bool suite_plan_read(SuitePlan *plan, char **names, GError **error);
bool suite_plan_start(SuitePlan *plan, HistoryUse use, GError **error);

// Says so if the checkout has changes, which no commit holds.
void suite_plan_note_changes(const SuitePlan *plan);

void suite_plan_clear(SuitePlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SuitePlan, suite_plan_clear)
