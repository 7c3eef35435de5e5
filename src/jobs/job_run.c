#include "jobs/job_run.h"

#include "base/error.h"
#include "jobs/small_peak.h"
#include "jobs/write_trace.h"
#include "measure/measure.h"

#include <string.h>
#include <sys/wait.h>

static void add_value(JobSeries *series, double value, Origin origin) {
    g_array_append_val(series->values, value);
    if (origin != ORIGIN_MEASURED) series->origin = origin;
}

bool job_note_ending(JobResult *result, int exit_status, int signal) {
    result->exit_status = exit_status;
    if (signal) {
        result->status = JOB_KILLED;
        result->message = g_strdup_printf("was killed by signal %d (%s)", signal,
                                          sigdescr_np(signal) ? sigdescr_np(signal) : "real-time");
    } else if (exit_status) {
        result->status = JOB_EXITED;
        result->message = g_strdup_printf("exited with status %d", exit_status);
    } else if (result->warnings.incomplete) {
        g_autofree char *reasons = warnings_joined(&result->warnings);
        result->status = JOB_INCOMPLETE;
        result->message = g_strconcat("could not be counted whole: ", reasons, NULL);
    }
    return result->status == JOB_SUCCEEDED;
}

void job_note_not_started(JobResult *result, const GError *cause) {
    result->status = JOB_NOT_STARTED;
    result->exit_status = cause->code;
    result->message = g_strconcat("did not start: ", cause->message, NULL);
}

static bool add_peak(const Job *job, uint64_t peak_bytes, JobResult *result, GError **error) {
    TargetResult run = {.peak_bytes = peak_bytes};
    if (peak_bytes < SMALL_PEAK_BYTES && !small_peak_measure(job->argv, &run, error)) return false;
    add_value(&result->peak_bytes, (double)run.peak_bytes, ORIGIN_MEASURED);
    job_note_ending(result, run.exit_status, run.signal);
    return true;
}

static bool measure_once(const Job *job, JobResult *result, GError **error) {
    bool simulates = job->kind == JOB_SIMULATED;
    g_autofree char *events = g_strjoinv(",", job->events);
    MeasurePlan plan = {
        .target.argv = job->argv,
        .source = simulates ? SOURCE_SIMULATED : SOURCE_HARDWARE,
        .events = events,
        .counts_no_events = !job->events[0],
        .needs_every_event = true,
        .model = job->model,
        .deterministic = simulates,
        .profile = simulates && job->by_function ? &(ProfilePlan){0} : NULL,
    };
    g_autoptr(Measurement) run = measure(&plan, error);
    if (!run) return false;
    if (!simulates)
        add_value(&result->wall_s, (double)tally_mean(&run->counts->elapsed_ns) / 1e9,
                  ORIGIN_MEASURED);
    if (!job->may_leave_processes) warnings_add_all(&result->warnings, &run->warnings);
    if (!job_note_ending(result, run->exit_status, run->signal)) return true;
    for (guint i = 0; i < run->counts->shown; i++) {
        const Count *count = counts_event(run->counts, i);
        add_value(&result->events[i], (double)tally_mean(&count->tally), count->origin);
    }
    if (run->profile) return (result->functions = function_counts_of(run->profile, error)) != NULL;
    return simulates || !job->wants_peak || add_peak(job, run->peak_bytes, result, error);
}

// A system that forbids tracing is a reason for this job to fail, and for no other.
static bool trace_once(const Job *job, JobResult *result) {
    g_autoptr(GError) cause = NULL;
    int status;
    if (!(result->written_files = write_trace_run(job->argv, &status, &cause))) {
        job_note_not_started(result, cause);
        return true;
    }
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    job_note_ending(result, signal ? 128 + signal : WEXITSTATUS(status), signal);
    return true;
}

bool job_measure_run(const Job *job, JobResult *result, GError **error) {
    g_autoptr(GError) cause = NULL;
    if (job->kind == JOB_TRACED ? trace_once(job, result) : measure_once(job, result, &cause))
        return true;
    if (!g_error_matches(cause, MISSCOPE_ERROR, ERROR_NOT_FOUND) &&
        !g_error_matches(cause, MISSCOPE_ERROR, ERROR_NOT_EXECUTABLE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    job_note_not_started(result, cause);
    return true;
}
