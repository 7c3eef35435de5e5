// Turns the parts of a simulated run into those of a job's result.
#pragma once

#include "jobs/job.h"
#include "measure/measure.h"

// For a run that has succeeded, and whose plan wanted parts.
bool job_parts_take(JobResult *result, const Measurement *run, const Job *job, GError **error);
