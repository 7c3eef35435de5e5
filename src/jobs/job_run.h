// Does one job in the calling process, which is a worker's measuring process (supervisor.h).
#pragma once

#include "jobs/run_group.h"

#include <stdbool.h>

// Reads the job in this folder, measures each of its runs in `group`, and writes its result. Fails
// only if the job cannot be read or the result cannot be written.
//
// The process is left with the job's working folder and streams. After a job with a mount it is
// also left with that, and must do no other.
bool job_run(const char *job_folder, RunGroup *group, GError **error);
