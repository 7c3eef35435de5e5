#include "experiment/jobs/measure.h"

#include "base/error.h"
#include "experiment/jobs/small_peak.h"
#include "profile/builder.h"
#include "source/hardware/counting.h"
#include "source/simulated/attribution/attribution.h"
#include "source/simulated/event_request.h"

#include <string.h>

static void add_value(JobSeries *series, double value, Origin origin) {
    g_array_append_val(series->values, value);
    if (origin != ORIGIN_MEASURED) series->origin = origin;
}

bool job_note_ending(JobResult *result, int exit_status, int signal) {
    result->exit_status = exit_status;
    if (!exit_status) return true;
    result->status = signal ? JOB_KILLED : JOB_EXITED;
    result->message = signal
                          ? g_strdup_printf("was killed by signal %d (%s)", signal,
                                            sigdescr_np(signal) ? sigdescr_np(signal) : "real-time")
                          : g_strdup_printf("exited with status %d", exit_status);
    return false;
}

void job_note_not_started(JobResult *result, const GError *cause) {
    result->status = JOB_NOT_STARTED;
    result->exit_status = cause->code;
    result->message = g_strconcat("did not start: ", cause->message, NULL);
}

static bool count_functions(Attribution *attribution, const GArray *requests, JobResult *result,
                            GError **error) {
    g_autoptr(Profile) profile = profile_new();
    SimEvent events[PROFILE_MAX_EVENTS] = {0};
    for (guint i = 0; i < requests->len; i++) {
        const EventRequest *request = &g_array_index(requests, EventRequest, i);
        events[profile_add_event(profile, request->name, "simulated")] = request->event;
    }
    attribution_fill_profile(attribution, profile, events);
    profile_finish(profile);
    result->functions = function_counts_of(profile, error);
    return result->functions != NULL;
}

static GArray *simulated_events(const Job *job, GError **error) {
    g_autofree char *list = g_strjoinv(",", job->events);
    g_autoptr(GArray) requests = event_requests_parse(list, job->model, error);
    for (guint i = 0; requests && i < requests->len; i++) {
        const EventRequest *request = &g_array_index(requests, EventRequest, i);
        if (!request->unavailable) continue;
        error_set(error, ERROR_BAD_INPUT, "cannot simulate %s: %s", request->name,
                  request->unavailable);
        return NULL;
    }
    return g_steal_pointer(&requests);
}

static bool simulate(const Job *job, JobResult *result, GError **error) {
    g_autoptr(GArray) requests = simulated_events(job, error);
    if (!requests) return false;
    g_autoptr(Attribution) attribution = attribution_new(
        &(AttributionOptions){.model = job->model, .for_profile = job->by_function});
    SimOptions options = {
        .argv = job->argv,
        .model = job->model,
        .needs = event_requests_needs(requests) | (job->by_function ? NEED_BLOCKS : 0),
        .deterministic = true,
        .observer = attribution_observer(attribution),
    };
    g_autoptr(SimResult) run = simulation_run(&options, error);
    if (!run || !attribution_finish(attribution, run, error)) return false;
    if (!job_note_ending(result, run->exit_status, run->signal)) return true;
    for (guint i = 0; i < requests->len; i++) {
        SimEvent event = g_array_index(requests, EventRequest, i).event;
        add_value(&result->events[i], (double)sim_counts_value(&run->counts, job->model, event),
                  sim_event_is_estimate(event) ? ORIGIN_ESTIMATED : ORIGIN_SIMULATED);
    }
    return !job->by_function || count_functions(attribution, requests, result, error);
}

static bool add_native_run(const Job *job, const TargetResult *run, JobResult *result,
                           GError **error) {
    add_value(&result->wall_s, (double)run->elapsed_ns / 1e9, ORIGIN_MEASURED);
    if (!job_note_ending(result, run->exit_status, run->signal) || !job->wants_peak) return true;
    TargetResult peak = *run;
    if (peak.peak_bytes < SMALL_PEAK_BYTES && !small_peak_measure(job->argv, &peak, error))
        return false;
    add_value(&result->peak_bytes, (double)peak.peak_bytes, ORIGIN_MEASURED);
    job_note_ending(result, peak.exit_status, peak.signal);
    return true;
}

static bool run_uncounted(const Job *job, const TargetOptions *options, JobResult *result,
                          GError **error) {
    g_autoptr(Target) target = target_new(options, error);
    if (!target || !target_release(target, error)) return false;
    while (!target_wait(target, NULL, 0, -1)) continue;
    TargetResult run = *target_result(target);
    g_clear_pointer(&target, target_free); // which unblocks signals
    return add_native_run(job, &run, result, error);
}

static GPtrArray *counted_events(const Job *job, GError **error) {
    g_autofree char *list = g_strjoinv(",", job->events);
    g_autoptr(GPtrArray) events = hardware_events_parse(list, error);
    for (guint i = 0; events && i < events->len; i++) {
        HardwareEvent *event = events->pdata[i];
        if (hardware_event_probe(event, false)) continue;
        error_set(error, ERROR_FAILED, "cannot count %s on %s: %s%s%s", event->name,
                  g_get_host_name(), event->unavailable, event->remedy ? "; " : "",
                  event->remedy ? event->remedy : "");
        return NULL;
    }
    return g_steal_pointer(&events);
}

static bool run_counted(const Job *job, const TargetOptions *target, JobResult *result,
                        GError **error) {
    g_autoptr(GPtrArray) events = counted_events(job, error);
    CountingOptions options = {.events = events, .events_chosen = true, .target = target};
    g_autoptr(Counting) counting = events ? counting_new(&options, error) : NULL;
    TargetResult run;
    if (!counting || !counting_run(counting, &run, error)) return false;
    if (!add_native_run(job, &run, result, error)) return false;
    if (result->status != JOB_SUCCEEDED) return true;
    g_autoptr(Counts) counts = counting_new_counts(counting);
    counting_add(counting, counts);
    for (guint i = 0; i < events->len; i++) {
        const Count *count = counts_event(counts, i);
        if (count->origin == ORIGIN_NONE)
            return error_set(error, ERROR_FAILED, "cannot count %s: %s", count->name,
                             count->reason);
        add_value(&result->events[i], (double)tally_mean(&count->tally), count->origin);
    }
    return true;
}

bool job_measure_run(const Job *job, JobResult *result, GError **error) {
    TargetOptions target = {.argv = job->argv};
    g_autoptr(GError) cause = NULL;
    if (job->kind == JOB_SIMULATED ? simulate(job, result, &cause)
        : job->events[0]           ? run_counted(job, &target, result, &cause)
                                   : run_uncounted(job, &target, result, &cause))
        return true;
    if (!g_error_matches(cause, MISSCOPE_ERROR, ERROR_NOT_FOUND) &&
        !g_error_matches(cause, MISSCOPE_ERROR, ERROR_NOT_EXECUTABLE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    job_note_not_started(result, cause);
    return true;
}
