// Runs jobs side by side, on this machine or through a scheduler's own command.
//
//     g_autoptr(JobPool) pool = job_pool_new(&options, folder, error);
//     job_pool_add(pool, &job, tag, error);   // as many as wanted, at any time
//     while (job_pool_pending(pool)) {
//         g_autoptr(JobResult) result = job_pool_next(pool, error);
//     }
//
// Jobs start in the order in which they were added, and only within job_pool_next(). Each goes
// to `misscope job` or to a persistent worker, which end if this process does. While the pool
// exists, SIGINT, SIGTERM and SIGHUP make job_pool_next() fail, so that its caller can clear up.
// One pool at a time.
#pragma once

#include "jobs/job.h"

enum { JOB_POOL_MAX_PARALLEL = 1000 };

typedef struct {
    unsigned parallel; // at least 1
    // A command that is given the path of a script, runs it somewhere and waits for it, such as
    // {"srun", "-c2", NULL}; or NULL. It must outlive the pool.
    char **launcher;
} JobPoolOptions;

typedef struct JobPool JobPool;

// The jobs' files go into a new folder within `parent_folder`, which the launcher's machines must
// see at the same path, as they must this executable.
JobPool *job_pool_new(const JobPoolOptions *options, const char *parent_folder, GError **error);

// Ends the jobs that still run, and removes its folder. Free the results first.
void job_pool_free(JobPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobPool, job_pool_free)

// The job need not outlive the call.
bool job_pool_add(JobPool *pool, const Job *job, void *tag, GError **error);

// The jobs whose results have not been taken.
unsigned job_pool_pending(const JobPool *pool);

// Waits for any one of them.
JobResult *job_pool_next(JobPool *pool, GError **error);
