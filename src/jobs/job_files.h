// A job's folder is all that the pool and a worker share, so they can be on different machines.
//
//     job      the Job                     run.sh           starts the worker, for a launcher
//     result   the JobResult               output, errors   the command's streams
//     claim    says that it has started    log              the launcher's and the worker's
//
// The first two are GVariants. One executable writes and reads them, so they have no version.
#pragma once

#include "jobs/job.h"

#define JOB_FILE_SCRIPT "run.sh"
#define JOB_FILE_OUTPUT "output"
#define JOB_FILE_ERRORS "errors"
#define JOB_FILE_LOG "log"

bool job_write(const Job *job, const char *folder, GError **error);

// A Job that owns all that it points to. Its folder, environment and events are never NULL, and
// `runs` is at least 1.
typedef struct {
    Job job;
    CpuModel model;
} StoredJob;

StoredJob *job_read(const char *folder, GError **error);
void stored_job_free(StoredJob *stored);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredJob, stored_job_free)

// A launcher may start a job's script several times, as srun does for each task of an allocation.
// `*is_ours` is set only for the first. The others wait here until that one has ended.
bool job_claim(const char *folder, bool *is_ours, GError **error);

// Writes the result or, if `failure` is set, that error in its place.
bool job_result_write(const JobResult *result, const GError *failure, const char *folder,
                      GError **error);
bool job_has_result(const char *folder);

// The result owns the folder from then on. A failure that was written becomes the error.
JobResult *job_result_read(const char *folder, GError **error);
