// What a worker for one job and a resident one share.
#pragma once

#include "base/orphans.h"
#include "jobs/job.h"

#include <signal.h>

// Resets all signals, since what a shell or a launcher ignored or blocked must not change how a
// command behaves. Blocks those for worker_await(), and returns them.
sigset_t worker_take_signals(void);

// After that, gives a child a process group and its signals, and makes it end if its parent does.
void worker_set_up_child(void);

// Takes on the job's folder and environment. If there is no such folder, that is the result.
bool worker_enter_folder(const Job *job, JobResult *result, GError **error);

// Points this process's three streams where the next run's belong.
bool worker_redirect(const Job *job, const char *job_folder, GError **error);

typedef enum { CHILD_ENDED, CHILD_TOO_SLOW, CHILD_CANCELLED } ChildEnding;

// It does not reap the child, so the id of its group stays taken. It does reap `orphans`, unless
// that is NULL.
ChildEnding worker_await(pid_t child, double limit_s, const sigset_t *awaited, Orphans *orphans);

void worker_note_timeout(const Job *job, JobResult *result);

// After a failure: a full disk is no fault of the command, and must not be kept as its result.
bool worker_had_disk_space(const Job *job, const char *job_folder, GError **error);
