#include "jobs/job_heap.h"

#include "measure/allocations.h"
#include "profile/finish.h"

#include <string.h>

// Enough to get past the wrappers and the standard library.
enum { FRAMES_FOR_FUNCTIONS = 24 };

size_t job_simulated_event_count(const Job *job) {
    size_t count = 0;
    while (job->events[count] &&
           (job->kind != JOB_SIMULATED || heap_event_named(job->events[count]) == HEAP_EVENT_COUNT))
        count++;
    return count;
}

static FunctionCounts *new_function(GHashTable *table, const char *name, size_t event_count) {
    FunctionCounts *function = g_malloc0(sizeof *function + event_count * sizeof *function->counts);
    g_hash_table_insert(table, g_strdup(name), function);
    return function;
}

static void widen(JobResult *result, size_t event_count) {
    const size_t old_count = result->event_count;
    result->event_count = event_count;
    result->events = g_renew(JobSeries, result->events, event_count);
    for (size_t i = old_count; i < event_count; i++) {
        result->events[i] =
            (JobSeries){g_array_new(false, true, sizeof(double)), .origin = ORIGIN_SIMULATED};
        g_array_set_size(result->events[i].values, 1);
    }
    for (guint i = 0; i < result->parts->len; i++) widen(result->parts->pdata[i], event_count);
    if (!result->functions) return;
    g_autoptr(GHashTable) narrow = result->functions;
    result->functions = function_counts_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, narrow);
    for (void *name, *old; g_hash_table_iter_next(&each, &name, &old);)
        memcpy(new_function(result->functions, name, event_count), old,
               sizeof(FunctionCounts) + old_count * sizeof(uint64_t));
}

static bool add_functions(const Job *job, JobResult *result, HeapAccounts *accounts,
                          GError **error) {
    g_autoptr(Profile) profile = heap_profile_new(accounts, (WrapperRules){0});
    profile_finish(profile);
    g_autoptr(GHashTable) of_heap = function_counts_of(profile, error);
    if (!of_heap) return false;
    const size_t first = job_simulated_event_count(job);
    GHashTableIter each;
    g_hash_table_iter_init(&each, of_heap);
    for (void *name, *found; g_hash_table_iter_next(&each, &name, &found);) {
        FunctionCounts *function =
            g_hash_table_lookup(result->functions, name)
                ?: new_function(result->functions, name, result->event_count);
        for (size_t i = first; i < result->event_count; i++)
            function->counts[i] =
                ((FunctionCounts *)found)->counts[heap_event_named(job->events[i])];
    }
    return true;
}

bool job_heap_count(const Job *job, JobResult *result, GError **error) {
    widen(result, g_strv_length(job->events));
    if (result->status != JOB_SUCCEEDED) return true;
    const AllocationsRun run = {job->argv, .deterministic = true, .cpu_count = job->cpu_count};
    const AllocationsPlan plan = {.settings.max_frames =
                                      result->functions ? FRAMES_FOR_FUNCTIONS : 0};
    g_autoptr(HeapAccounts) accounts = measure_allocations(&run, plan, error);
    if (!accounts) return false;
    warnings_add_all(&result->warnings, &accounts->warnings);
    job_result_note_ending(result, (ProcessEnding){accounts->exit_status, accounts->signal});
    if (result->status == JOB_SUCCEEDED && !heap_accounts_have_allocator(accounts))
        job_result_fail(result, JOB_REPORTED_FAILURE,
                        "has no symbol for malloc, so its allocations cannot be counted; do not "
                        "strip a static program");
    if (result->status != JOB_SUCCEEDED) return true;
    uint64_t totals[HEAP_EVENT_COUNT];
    heap_profile_totals(accounts, totals);
    for (size_t i = job_simulated_event_count(job); i < result->event_count; i++)
        g_array_index(result->events[i].values, double, 0) =
            (double)totals[heap_event_named(job->events[i])];
    return !result->functions || add_functions(job, result, accounts, error);
}
