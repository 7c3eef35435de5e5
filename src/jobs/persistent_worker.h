// A worker on this machine that does one job after another. Starting `misscope job` takes
// milliseconds, which is as long as some of the programs that `tune` times thousands of times.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct PersistentWorker PersistentWorker;

// A child that ends if this process does, or at a SIGTERM while it has a job. If it cannot write a
// result it ends too, and says why in the job's log.
PersistentWorker *persistent_worker_new(GError **error);
pid_t persistent_worker_id(const PersistentWorker *worker);

// The job must have no mount, which would stay for the next. When it is done, the worker sends this
// process a SIGCHLD, just as the end of any other worker does.
void persistent_worker_give(PersistentWorker *worker, const char *job_folder);

// True once for each job. It never blocks.
bool persistent_worker_is_done(PersistentWorker *worker);

// Waits for it to end, so it must be idle or have ended.
void persistent_worker_free(PersistentWorker *worker);
