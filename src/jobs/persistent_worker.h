// A worker that stays, for jobs that need only a wall time. It starts each command itself and
// copies no process to do so, which makes a job about five times cheaper. Otherwise it is as in
// worker.h.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int socket;
} Resident;

// A child that ends if this process does, or after SIGTERM while it has a job. If it cannot write a
// result, it ends too, and says why in the job's log.
Resident *resident_new(GError **error);

// It sends SIGCHLD when it has done the job.
void resident_give(Resident *resident, const char *job_folder);
bool resident_is_done(Resident *resident);

// Waits for it to end, so it must be idle or have ended.
void resident_free(Resident *resident);
