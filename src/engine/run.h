// What every part of the engine shares during one run, and how a part fails the run or adds to its
// result. simulation.c sets it up. Any thread may call these functions.
#pragma once

#include "base/error.h"
#include "engine/arena.h"
#include "engine/observer_list.h"
#include "engine/queued_batch.h"
#include "engine/recorder_file.h"
#include "engine/running_totals.h"
#include "engine/scheduler.h"
#include "engine/simulation.h"
#include "model/core.h"
#include "model/kernel/costs.h"

typedef struct {
    // These do not change while the program runs.
    const SimOptions *options;
    ObserverList observers;
    RecorderSettings settings;
    CoreSettings core_settings;
    RecorderFile *recorder_file;
    Arena *arena;
    Scheduler *scheduler;
    BatchPool *batches;
    struct MappingTable *mappings;

    _Atomic size_t readers_started;
    _Atomic uint64_t instructions_simulated;
    _Atomic uint64_t instructions_counted; // by the recorder, in threads that have ended
    _Atomic bool ending; // the first process has ended: read what there is, and wait for no more
    _Atomic bool was_outlived; // by another process; final before `ending` is set
    _Atomic bool failed;

    RunningTotals running_totals;

    GMutex result_lock; // for the error, and for the counts, threads and warnings of the result
    GError *error;
    SimResult *result;
} SimRun;

// The first failure is the run's error. The program goes on, unwatched.
G_GNUC_PRINTF(3, 4) void run_fail(SimRun *run, ErrorCode code, const char *format, ...);
void run_fail_damaged(SimRun *run, const char *what);
// The table of blocks has no room for another.
void run_fail_full(SimRun *run);

G_GNUC_PRINTF(2, 3) void run_warn(SimRun *run, const char *format, ...);
// A warning that some of the program was not counted, which makes the result incomplete.
G_GNUC_PRINTF(2, 3) void run_warn_incomplete(SimRun *run, const char *format, ...);

// Adds a thread that has ended to the result.
void run_add_thread(SimRun *run, const SimThread *thread);
// Adds what the kernel did with pages in a gap of a sample to the result's coverage.
void run_add_gap_faults(SimRun *run, const PageWork *work);
// As coverage_add(), for the result's.
void run_add_coverage(SimRun *run, ThreadMode mode, const SimCounts *simulated, uint64_t counted,
                      uint64_t *warming);
