// A job is one command to run and measure, on this machine or another. pool.h runs jobs.
//
// A command that fails gives a result with that status. Errors are for what is not the command's
// fault: a failure of misscope or of the launcher, or a full disk.
#pragma once

#include "analysis/function_counts.h"
#include "analysis/line_counts.h"
#include "base/process.h"
#include "model/config/cpu_model.h"
#include "profile/counts.h"

typedef enum {
    JOB_NATIVE,    // gives wall times, and its events come from counters
    JOB_SIMULATED, // always deterministic
    JOB_TRACED,    // measures nothing, but finds the files that the command writes and reads
} JobKind;

// It owns nothing. The command reads /dev/null.
typedef struct {
    JobKind kind;
    char **argv;        // never given to a shell; argv[0] is looked up in the job's own PATH
    char **environment; // all of it; NULL for this process's
    const char *folder; // where it runs; NULL for the current one

    // If these are set, the command finds the first folder's files at the second's path. Jobs in
    // different folders can so all see the same path.
    const char *mounted_folder, *mount_point;

    double time_limit_s;      // for each run, not counting any wait in a queue; 0 for none
    bool keeps_output;        // else its standard output goes to /dev/null
    bool may_leave_processes; // without being incomplete, since nobody judges its cost
    bool writes_shared_files; // so no other such job runs beside it, on any machine
    char **events;            // one name each, as for -e or in job_heap.h, and none twice; or NULL

    // For JOB_NATIVE.
    uint32_t runs;   // 0 means 1. The first that fails is the last
    bool wants_peak; // of memory
    bool is_timed;   // so no other job runs beside it on this machine

    // For JOB_SIMULATED, and for JOB_NATIVE after its last run.
    bool checks_clock;     // see clock_check.h
    const CpuModel *model; // a native job needs it only for that
    uint32_t cpu_count;    // that the simulated command sees; 0 means 1

    // For JOB_SIMULATED.
    bool by_function;
    char **line_events;    // with that, those of its events to count by line too; or NULL
    char **only_in;        // the functions within which it counts; NULL for everywhere
    bool wants_parts;      // see JobResult.parts
    double sample_percent; // as in a MeasurePlan; not with the last two
} Job;

typedef enum {
    JOB_SUCCEEDED,
    JOB_EXITED, // with a status other than 0
    JOB_KILLED,
    JOB_TIMED_OUT,
    JOB_NOT_STARTED,
    JOB_REPORTED_FAILURE, // it exited with status 0, but what was to be measured did not happen
    JOB_INCOMPLETE,       // it exited with status 0, but part of its work was not measured
    JOB_MOUNT_REFUSED,    // the system allows no mount namespace, so the command was not tried
} JobStatus;

// One quantity, as each run measured it.
typedef struct {
    GArray *values; // double
    Origin origin;
    double first_value; // of a part: that of its first entries alone
    double margin;      // as in JudgingTerms
} JobSeries;

typedef struct {
    JobStatus status;
    char *message;     // of a failure, such as "exited with status 1"
    Warnings warnings; // of all its runs

    // These are complete only for JOB_SUCCEEDED.
    JobSeries *events; // in the job's order
    size_t event_count;
    JobSeries wall_s, peak_bytes;       // of JOB_NATIVE; the peak is that of the largest process
    GHashTable *functions;              // see function_counts.h; NULL unless asked for
    GVariant *lines;                    // see line_counts.h; likewise
    char **written_files, **read_files; // of JOB_TRACED; see write_trace.h

    // One run may give several benchmarks' results (measure/parts.h). A part is a JobResult too,
    // with its own status, and with events and functions for one entry.
    GPtrArray *parts;
    bool has_no_total;         // its own values mean nothing, and only its parts may be judged
    uint32_t failed_processes; // children that were killed, or exited with a status but 0
    char *part_name;           // this and the next four are a part's; NULL in the whole
    uint64_t entries, first_entries;
    bool is_left_open, is_of_harness;

    // The rest is set only in a result that has come from the pool.
    void *tag;        // as given to job_pool_add()
    double elapsed_s; // from the start of its worker or launcher until the result was read
    char *job_folder; // which is removed when the result is freed
    char *output_path, *errors_path; // in that folder: the streams of the last run
} JobResult;

// A success with no values yet.
JobResult *job_result_new(size_t event_count);
void job_result_free(JobResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobResult, job_result_free)

// Sets its functions, and its lines if the job wants them, to the costs of one of the entries.
bool job_result_take_profile(JobResult *result, const Job *job, Profile *profile, uint64_t entries,
                             GError **error);

// All of its series by number: the events, then the wall time and the peak memory.
enum { JOB_SERIES_BESIDE_EVENTS = 2 };
size_t job_result_series_count(const JobResult *result);
JobSeries *job_result_series(const JobResult *result, size_t index);

// The message completes a sentence that begins "the run".
G_GNUC_PRINTF(3, 4)
void job_result_fail(JobResult *result, JobStatus status, const char *format, ...);

// Sets the status by how a run ended, and by whether the result's warnings call it incomplete.
void job_result_note_ending(JobResult *result, ProcessEnding ending);

// The last lines that the command wrote to standard error, or if there are none to the output that
// was kept, as they are; or "". The caller frees it.
char *job_result_last_lines(const JobResult *result, unsigned line_count);
