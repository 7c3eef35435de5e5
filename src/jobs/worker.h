// A worker for one job: `misscope job FOLDER`, on whatever machine the launcher chose.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Does the job in this folder as supervisor.h describes, unless another worker has claimed it.
bool worker_run(const char *job_folder, GError **error);
