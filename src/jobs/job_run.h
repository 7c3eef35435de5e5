// One run of a job's command, in a process that already has the job's folder, environment and
// streams.
#pragma once

#include "jobs/job.h"

// Adds to the result's series, or sets its status and message.
bool job_measure_run(const Job *job, JobResult *result, GError **error);

// Sets the status by how a run ended, and by the result's warnings. Returns whether it succeeded.
bool job_note_ending(JobResult *result, int exit_status, int signal);
void job_note_not_started(JobResult *result, const GError *cause);
