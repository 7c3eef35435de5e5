// The events of profile/heap_events.h, which a simulated job may have after all its others. They
// are counted in a run of their own, so that watching the allocator changes no other count.
#pragma once

#include "jobs/job.h"

// How many of the job's events come before those.
size_t job_simulated_event_count(const Job *job);

// `result` has the other events. This gives it all, and runs the command if it has succeeded so
// far. Its parts get 0 for the new ones.
bool job_heap_count(const Job *job, JobResult *result, GError **error);
