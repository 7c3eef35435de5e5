#include "jobs/job_parts.h"

#include "measure/event_request.h"
#include "measure/parts.h"

static void take_values(JobResult *result, const MeasuredPart *part, const Measurement *run,
                        const CpuModel *model) {
    for (guint i = 0; i < result->event_count; i++) {
        SimEvent event = g_array_index(run->simulated_events, EventRequest, i).event;
        double value = part_value(part, model, event);
        g_array_append_val(result->events[i].values, value);
        result->events[i].first_value = part_first_value(part, model, event);
        result->events[i].origin = counts_event(run->counts, i)->origin;
    }
}

bool job_parts_take(JobResult *result, const Measurement *run, const Job *job, GError **error) {
    result->has_no_total = run->has_harness;
    result->failed_processes = run->failed_processes;
    for (guint i = 0; i < run->parts->len; i++) {
        const MeasuredPart *measured = run->parts->pdata[i];
        JobResult *part = job_result_new(result->event_count);
        g_ptr_array_add(result->parts, part);
        part->part_name = g_strdup(measured->name);
        part->entries = measured->entries;
        part->first_entries = measured->first_entries;
        part->is_of_harness = measured->is_of_harness;
        part->is_left_open = measured->is_left_open;
        if (measured->failure) {
            job_result_fail(part, JOB_REPORTED_FAILURE, "%s", measured->failure);
            continue;
        }
        take_values(part, measured, run, job->model);
        if (measured->profile &&
            !job_result_take_profile(part, job, measured->profile, measured->entries, error))
            return false;
    }
    if (result->has_no_total && !result->parts->len)
        job_result_fail(result, JOB_REPORTED_FAILURE, "measured none of its harness's benchmarks");
    return true;
}
