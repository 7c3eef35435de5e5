// The other end of pool.h: `misscope job FOLDER`, which runs on whatever machine the launcher
// chose.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Does the job in this folder, unless another worker has, and writes its result there. Nothing that
// is left in the command's process group outlives the call. After SIGTERM, SIGINT or SIGHUP there
// is no result.
bool worker_run(const char *job_folder, GError **error);
