#include "jobs/job_run.h"

#include "base/error.h"
#include "jobs/clock_check.h"
#include "jobs/disk_space.h"
#include "jobs/job_files.h"
#include "jobs/job_heap.h"
#include "jobs/job_parts.h"
#include "jobs/private_mount.h"
#include "jobs/write_trace.h"
#include "measure/measure.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

// A refused mount or a missing folder is the job's result, not an error.
static bool enter_folder(const Job *job, JobResult *result, GError **error) {
    if (job->mounted_folder && !private_mount(job->mounted_folder, job->mount_point)) {
        job_result_fail(result, JOB_MOUNT_REFUSED, "needs a mount namespace");
        return true;
    }
    if (chdir(job->folder) == 0) return true;
    if (errno != ENOENT && errno != ENOTDIR)
        return error_set(error, ERROR_FAILED, "cannot enter %s: %s", job->folder,
                         g_strerror(errno));
    job_result_fail(result, JOB_NOT_STARTED, "did not start: there is no folder %s", job->folder);
    return true;
}

static bool redirect(int stream, const char *path, GError **error) {
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return (file >= 0 && dup2(file, stream) >= 0 && close(file) == 0) ||
           error_set(error, ERROR_FAILED, "cannot open %s: %s", path, g_strerror(errno));
}

// The command inherits these. Each run starts its files afresh.
static bool redirect_streams(const Job *job, const char *job_folder, GError **error) {
    g_autofree char *output = g_build_filename(job_folder, JOB_FILE_OUTPUT, NULL);
    g_autofree char *errors = g_build_filename(job_folder, JOB_FILE_ERRORS, NULL);
    return redirect(STDIN_FILENO, "/dev/null", error) &&
           redirect(STDOUT_FILENO, job->keeps_output ? output : "/dev/null", error) &&
           redirect(STDERR_FILENO, errors, error);
}

// One scaled value makes the whole series scaled.
static void add_value(JobSeries *series, double value, Origin origin) {
    g_array_append_val(series->values, value);
    if (origin != ORIGIN_MEASURED) series->origin = origin;
}

static Measurement *measure_command(const Job *job, RunGroup *group, GError **error) {
    bool simulates = job->kind == JOB_SIMULATED, has_events = job->events[0] != NULL;
    g_autofree char *events = g_strjoinv(",", job->events);
    MeasurePlan plan = {
        .target.argv = job->argv,
        // This spares a build the wait for any daemon that it starts.
        .target.no_inherit = job->may_leave_processes && !has_events,
        .target.wants_peak = job->wants_peak,
        .target.command_id = run_group_command_id(group),
        .source = simulates ? SOURCE_SIMULATED : SOURCE_HARDWARE,
        .events = events,
        .counts_no_events = !has_events,
        .needs_every_event = true,
        .model = job->model,
        .deterministic = simulates,
        .cpu_count = job->cpu_count,
        .functions = job->only_in,
        .wants_parts = job->wants_parts,
        .sample_percent = simulates ? job->sample_percent : 0,
        .profile = simulates && job->by_function ? &(ProfilePlan){0} : NULL,
    };
    return measure(&plan, error);
}

typedef struct {
    const Job *job;
    RunGroup *group;
} JobInGroup;

// The streams' files keep what the first run wrote.
static Measurement *count_again(RerunChanges changes, void *data) {
    const JobInGroup *again = data;
    run_group_end_run(again->group);
    run_group_begin_run(again->group);
    MeasurePlan plan = {
        .target.argv = again->job->argv,
        .target.command_id = run_group_command_id(again->group),
        .target.window.timeout_ms = changes.timeout_ms,
        .source = SOURCE_SIMULATED,
        .events = "instructions",
        .model = again->job->model,
        .deterministic = true,
        .cpu_count = again->job->cpu_count,
        .clock_rate = changes.clock_rate,
        .instruction_limit = changes.instruction_limit,
        .functions = again->job->only_in,
        .wants_parts = again->job->wants_parts,
    };
    return redirect(STDOUT_FILENO, "/dev/null", NULL) && redirect(STDERR_FILENO, "/dev/null", NULL)
               ? measure(&plan, NULL)
               : NULL;
}

static bool measure_once(const Job *job, RunGroup *group, JobResult *result, GError **error) {
    g_autoptr(Measurement) run = measure_command(job, group, error);
    if (!run) return false;
    bool is_native = job->kind == JOB_NATIVE;
    if (is_native)
        add_value(&result->wall_s, (double)tally_mean(&run->counts->elapsed_ns) / 1e9,
                  ORIGIN_MEASURED);
    if (!job->may_leave_processes) warnings_add_all(&result->warnings, &run->warnings);
    job_result_note_ending(result, (ProcessEnding){run->exit_status, run->signal});
    if (result->status == JOB_SUCCEEDED && job->only_in &&
        counts_value(run->counts, "instructions") == 0)
        job_result_fail(result, JOB_REPORTED_FAILURE, "never called a function of only-in");
    if (result->status != JOB_SUCCEEDED) return true;
    for (guint i = 0; i < run->counts->shown; i++) {
        const Count *count = counts_event(run->counts, i);
        add_value(&result->events[i], (double)tally_mean(&count->tally), count->origin);
        if (!count->high.runs) continue;
        // A margin of one marks it as scaled even if all its units agree.
        result->events[i].margin =
            (double)MAX(tally_mean(&count->high) - tally_mean(&count->tally), 1);
        result->events[i].origin = ORIGIN_ESTIMATED;
    }
    if (is_native && job->wants_peak)
        add_value(&result->peak_bytes, (double)run->peak_bytes, ORIGIN_MEASURED);
    if (run->parts && !job_parts_take(result, run, job, error)) return false;
    if (run->profile && !job_result_take_profile(result, job, run->profile, 1, error)) return false;
    if (!is_native && job->checks_clock && result->status == JOB_SUCCEEDED)
        clock_check(result, run, job->time_limit_s, count_again, &(JobInGroup){job, group});
    return true;
}

static bool trace_once(const Job *job, JobResult *result, GError **error) {
    ProcessEnding ending;
    result->written_files = write_trace_run(job->argv, &result->read_files, &ending, error);
    if (result->written_files) job_result_note_ending(result, ending);
    return result->written_files != NULL;
}

// Adds to the result's series, or sets its status.
static bool run_once(const Job *job, RunGroup *group, JobResult *result, GError **error) {
    g_autoptr(GError) cause = NULL;
    run_group_begin_run(group);
    bool has_run = job->kind == JOB_TRACED ? trace_once(job, result, &cause)
                                           : measure_once(job, group, result, &cause);
    run_group_end_run(group);
    if (has_run) return true;
    // A function may exist only in some revisions.
    if (job->only_in && g_error_matches(cause, MISSCOPE_ERROR, ERROR_BAD_INPUT)) {
        job_result_fail(result, JOB_REPORTED_FAILURE, "cannot use only-in: %s", cause->message);
        return true;
    }
    // A system that forbids tracing fails this job, but leaves the others possible.
    bool is_result = job->kind == JOB_TRACED ||
                     g_error_matches(cause, MISSCOPE_ERROR, ERROR_NOT_FOUND) ||
                     g_error_matches(cause, MISSCOPE_ERROR, ERROR_NOT_EXECUTABLE);
    if (is_result)
        job_result_fail(result, JOB_NOT_STARTED, "did not start: %s", cause->message);
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return is_result;
}

// These are the folders in which commands usually write.
static bool check_disk_space(const Job *job, const char *job_folder, uint64_t written_bytes,
                             GError **error) {
    const char *temporary = g_environ_getenv(job->environment, "TMPDIR");
    return disk_space_check(job->folder, written_bytes, error) &&
           disk_space_check(job_folder, written_bytes, error) &&
           disk_space_check(temporary ? temporary : "/tmp", written_bytes, error) &&
           disk_space_check_quota(job_folder, written_bytes, error);
}

static bool do_runs(const Job *job, const char *job_folder, RunGroup *group, JobResult *result,
                    GError **error) {
    if (!enter_folder(job, result, error)) return false;
    uint64_t written_before = disk_space_bytes_written();
    for (uint32_t run = 0; run < job->runs && result->status == JOB_SUCCEEDED; run++)
        if (!redirect_streams(job, job_folder, error) || !run_once(job, group, result, error))
            return false;
    if (job->kind == JOB_NATIVE && job->checks_clock && result->status == JOB_SUCCEEDED) {
        clock_check_native(result, job->time_limit_s, count_again, &(JobInGroup){job, group});
        run_group_end_run(group);
    }
    // A program that writes through a mapping gets SIGBUS from a full disk.
    bool may_lack_space = result->status == JOB_EXITED || result->status == JOB_KILLED;
    return !may_lack_space ||
           check_disk_space(job, job_folder, disk_space_bytes_written() - written_before, error);
}

// The streams' files keep what the simulated run wrote.
static bool count_heap(const Job *job, RunGroup *group, JobResult *result, GError **error) {
    run_group_begin_run(group);
    const bool has_run = redirect(STDOUT_FILENO, "/dev/null", error) &&
                         redirect(STDERR_FILENO, "/dev/null", error) &&
                         job_heap_count(job, result, error);
    run_group_end_run(group);
    return has_run;
}

bool job_run(const char *job_folder, RunGroup *group, GError **error) {
    g_autoptr(StoredJob) stored = job_read(job_folder, error);
    if (!stored) return false;
    const Job *job = &stored->job;
    const size_t first_count = job_simulated_event_count(job);
    g_autofree char **first_events = g_memdup2(job->events, (first_count + 1) * sizeof(char *));
    first_events[first_count] = NULL;
    Job without_heap = *job;
    without_heap.events = first_events;
    g_autoptr(JobResult) result = job_result_new(first_count);
    g_autoptr(GError) failure = NULL;
    char **own_environment = environ;
    environ = job->environment;
    if (do_runs(&without_heap, job_folder, group, result, &failure) && job->events[first_count])
        count_heap(job, group, result, &failure);
    environ = own_environment;
    return job_result_write(result, failure, job_folder, error);
}
