// A job's folder is all that the coordinator and the worker share:
//     job     the Job               run.sh          starts the worker; a launcher is given this
//     result  the JobResult         output, errors  the command's streams
//     claim   says it has started   log             those of the launcher and the worker
// The first two are GVariants, written and read by one executable and gone with the job.
#pragma once

#include "jobs/job.h"

bool job_write(const Job *job, const char *folder, GError **error);

// A launcher may start a job's script several times, as srun does for each task of an allocation.
// Only for the first is `*is_ours` set; the others wait here until that one has ended.
bool job_claim(const char *folder, bool *is_ours, GError **error);

// It is valid until the next call.
const Job *job_read(const char *folder, GError **error);

JobResult *job_result_new(size_t event_count);

// Writes the result or, if `failure` is set, that.
bool job_result_write(const JobResult *result, const GError *failure, const char *folder,
                      GError **error);
bool job_has_result(const char *folder);

// The result takes charge of the folder. A failure that was written becomes the error.
JobResult *job_result_read(const char *folder, GError **error);

// As job_result_last_lines(), of any file.
char *job_file_last_lines(const char *path, unsigned line_count);
