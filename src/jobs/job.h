// One command to run and measure, here or on another machine, and what came of it. pool.h runs
// them. A command that fails is a result; only a failure of misscope or the launcher, or a full
// disk, is an error.
#pragma once

#include "analysis/function_counts.h"
#include "model/config/cpu_model.h"
#include "profile/counts.h"

typedef enum {
    JOB_NATIVE,    // gives wall times, and its events come from counters
    JOB_SIMULATED, // always deterministic
    JOB_TRACED,    // measures nothing, but finds the files that the command writes
} JobKind;

// It owns nothing. The command reads /dev/null.
typedef struct {
    JobKind kind;
    char **argv;        // never given to a shell; argv[0] is looked up in the job's own PATH
    char **environment; // all of it; NULL for this process's
    const char *folder; // where it runs; NULL for the current one
    // If both are set, the command finds the first folder's files at the second's path, so that
    // jobs in different folders see the same one. That takes a mount namespace: see JobResult.
    const char *own_folder, *seen_at;
    double time_limit_s;      // for each run, not counting any wait in a queue; 0 for none
    bool keeps_output;        // else its standard output goes to /dev/null
    bool may_leave_processes; // since its cost is not judged, as a build's is not
    bool writes_shared_files; // so no other such job runs beside it, on any machine
    char **events;            // one name each, as for -e, and none twice; or NULL

    // For JOB_NATIVE.
    uint32_t runs;   // 0 means 1. The first that fails is the last
    bool wants_peak; // of memory. A command that needs under 32 MiB then runs once more each time
    bool is_timed;   // so no other job runs beside it on this machine

    // For JOB_SIMULATED.
    const CpuModel *model;
    bool by_function;
} Job;

typedef enum {
    JOB_SUCCEEDED,
    JOB_EXITED,
    JOB_KILLED,
    JOB_TIMED_OUT,
    JOB_NOT_STARTED,
    JOB_INCOMPLETE, // it exited with status 0, but part of its work was not measured
} JobStatus;

typedef struct {
    GArray *values; // double, one for each run
    Origin origin;
} JobSeries;

typedef struct {
    void *tag; // as given to job_pool_add()
    JobStatus status;
    int exit_status;   // or 128 + signal
    char *message;     // of a failure, such as "exited with status 1"; else ""
    Warnings warnings; // of all its runs
    bool saw_own_path; // the system allows no mount namespace, so it ran in `own_folder` as such
    char *output_path; // its standard output, if kept. These two are of the last run, and last as
    char *errors_path; // long as the result
    double elapsed_s;  // from the start of its worker or launcher until the result was read

    // These are complete only for JOB_SUCCEEDED.
    JobSeries *events; // in the job's order
    size_t event_count;
    JobSeries wall_s, peak_bytes; // of JOB_NATIVE; the peak is that of the largest process
    GHashTable *functions;        // see function_counts.h; NULL unless asked for
    char **written_files;         // of JOB_TRACED; see write_trace.h

    char *job_folder;
} JobResult;

// The last lines that the command wrote to standard error, or if there are none to the output that
// was kept, as they are; or "". The caller frees it.
char *job_result_last_lines(const JobResult *result, unsigned line_count);

void job_result_free(JobResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobResult, job_result_free)
