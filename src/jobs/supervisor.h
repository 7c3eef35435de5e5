// The two processes of a worker.
//
//     supervisor --- a job's folder ---> measuring process --- starts ---> command
//        |       <-------- done --------    (job_run.h)                       ^
//        `------------ kills, at the time limit or when cancelled ------------'
//
// The measuring process takes on the job's folder, environment and streams, and calls measure().
// That call cannot be abandoned half way, so the time limit is kept from outside. The measuring
// process stays for the next job, unless it had to be killed.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Supervisor Supervisor;

// Makes this process a supervisor. It resets all signals for good, since what a shell or a launcher
// ignored or blocked must not change how a command behaves.
Supervisor *supervisor_new(GError **error);
void supervisor_free(Supervisor *supervisor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supervisor, supervisor_free)

// Has the job in this folder done, and its result written there. Nothing that is left in the
// command's process group outlives the call. SIGTERM, SIGINT and SIGHUP make it fail.
bool supervisor_do_job(Supervisor *supervisor, const char *job_folder, GError **error);
