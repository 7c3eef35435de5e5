#include "jobs/worker.h"

#include "jobs/job_files.h"
#include "jobs/supervisor.h"

#include <stdio.h>

bool worker_run(const char *job_folder, GError **error) {
    // Reading comes first, so that no claim is left in a folder that holds no job.
    g_autoptr(StoredJob) stored = job_read(job_folder, error);
    bool is_ours;
    if (!stored || !job_claim(job_folder, &is_ours, error)) return false;
    if (!is_ours) {
        if (!job_has_result(job_folder))
            fputs("the job was started before, and runs only once\n", stderr);
        return true;
    }
    g_autoptr(Supervisor) supervisor = supervisor_new(error);
    return supervisor && supervisor_do_job(supervisor, job_folder, error);
}
