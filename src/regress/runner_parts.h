// Shared by runner.c, which keeps the places busy, and runner_history.c, which names, finds and
// stores results.
#pragma once

#include "regress/runner.h"

struct Runner {
    RunnerOptions options;
    JobPool *pool;
    char **environment;
    GStringChunk *texts;
    // By whether the metric is simulated.
    const char *machines[2];
    const char *(*configurations)[2]; // for each benchmark
    Warnings warnings;
};

void runner_name_series(Runner *runner);

// Gives the outcome new results that say what they are of, and have no values yet.
void runner_label_results(const Runner *runner, Revision *revision, guint benchmark);

bool runner_store(Runner *runner, Revision *revision, guint benchmark, Storing storing,
                  GError **error);
