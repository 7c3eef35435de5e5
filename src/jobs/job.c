#include "jobs/job.h"

#include "base/folder.h"
#include "base/text_file.h"

#include <string.h>

size_t job_result_series_count(const JobResult *result) {
    return result->event_count + JOB_SERIES_BESIDE_EVENTS;
}

JobSeries *job_result_series(const JobResult *result, size_t index) {
    g_assert(index < job_result_series_count(result));
    if (index < result->event_count) return &result->events[index];
    return (JobSeries *)(index == result->event_count ? &result->wall_s : &result->peak_bytes);
}

JobResult *job_result_new(size_t event_count) {
    JobResult *result = g_new0(JobResult, 1);
    result->events = g_new0(JobSeries, event_count);
    result->event_count = event_count;
    result->parts = g_ptr_array_new_with_free_func((GDestroyNotify)job_result_free);
    for (size_t i = 0; i < job_result_series_count(result); i++)
        *job_result_series(result, i) =
            (JobSeries){g_array_new(false, false, sizeof(double)), .origin = ORIGIN_MEASURED};
    return result;
}

void job_result_free(JobResult *result) {
    for (size_t i = 0; i < job_result_series_count(result); i++)
        g_array_unref(job_result_series(result, i)->values);
    if (result->functions) g_hash_table_unref(result->functions);
    if (result->lines) g_variant_unref(result->lines);
    if (result->job_folder) folder_remove(result->job_folder, NULL);
    g_free(result->job_folder);
    warnings_clear(&result->warnings);
    g_strfreev(result->written_files);
    g_strfreev(result->read_files);
    g_ptr_array_unref(result->parts);
    g_free(result->part_name);
    g_free(result->events);
    g_free(result->message);
    g_free(result->output_path);
    g_free(result->errors_path);
    g_free(result);
}

void job_result_fail(JobResult *result, JobStatus status, const char *format, ...) {
    g_assert(result->status == JOB_SUCCEEDED && status != JOB_SUCCEEDED);
    va_list arguments;
    va_start(arguments, format);
    result->status = status;
    result->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void job_result_note_ending(JobResult *result, ProcessEnding ending) {
    if (ending.signal) {
        const char *description = sigdescr_np(ending.signal);
        job_result_fail(result, JOB_KILLED, "was killed by signal %d (%s)", ending.signal,
                        description ? description : "real-time");
    } else if (ending.exit_status) {
        job_result_fail(result, JOB_EXITED, "exited with status %d", ending.exit_status);
    } else if (result->warnings.incomplete) {
        g_autofree char *reasons = warnings_joined(&result->warnings);
        job_result_fail(result, JOB_INCOMPLETE, "could not be counted whole: %s", reasons);
    }
}

char *job_result_last_lines(const JobResult *result, unsigned line_count) {
    g_autofree char *errors = text_file_last_lines(result->errors_path, line_count);
    return *errors ? g_steal_pointer(&errors)
                   : text_file_last_lines(result->output_path, line_count);
}

bool job_result_take_profile(JobResult *result, const Job *job, Profile *profile, uint64_t entries,
                             GError **error) {
    if (!(result->functions = function_counts_of(profile, error))) return false;
    function_counts_divide(result->functions, result->event_count, entries);
    if (!job->line_events || !job->line_events[0]) return true;
    result->lines = line_counts_of(profile, job->line_events, entries, error);
    return result->lines != NULL;
}
