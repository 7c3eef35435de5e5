// Finds out whether a program fits its work to the clock, as most benchmark harnesses do. Such a
// program runs fewer iterations when each is slower, so its total hides every regression.
//
// The program is run again with a faster clock, counting only instructions. For nearly all, that
// changes nothing and is the end. If it does less, it is run with a slower clock too, and must then
// do more. That second step clears a program that has met a deadline which it usually does not, or
// that found its work done by the first run. Each region is judged in the same way, per entry.
#pragma once

#include "jobs/job.h"
#include "measure/measure.h"

// Runs the job's command again, with `changes` added to its plan, and its output discarded. NULL if
// that fails.
typedef struct {
    ClockRate clock_rate;
    uint64_t instruction_limit;
    int timeout_ms;
} RerunChanges;

typedef Measurement *JobRerun(RerunChanges changes, void *data);

// `result` is a success, made of `first`. What follows the clock is taken out of it, with a
// warning. It becomes incomplete unless the regions that are left hold most of that work.
void clock_check(JobResult *result, const Measurement *first, double time_limit_s, JobRerun *rerun,
                 void *data);

// The same for a success of JOB_NATIVE, which takes one more run, at the pinned clock's usual rate.
// If that fails, the result only gets a warning.
void clock_check_native(JobResult *result, double time_limit_s, JobRerun *rerun, void *data);
