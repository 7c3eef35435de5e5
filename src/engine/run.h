// The state of one simulated run, shared by the files of the engine:
//     simulation.c        sets it up, and gathers its result
//     launch.c            starts the program, and watches it from the calling thread
//     reader.c            one thread of the program, as the scheduler sees it
//     l1_stage.c          reads that thread's records
//     reader_events.c     the events among those
//     reader_questions.c  those that a recorder waits for an answer to
//     later_stages.c      its outer stage, and its observers
//     space.c             an address space's definitions
#pragma once

#include "base/error.h"
#include "engine/arena.h"
#include "engine/queued_batch.h"
#include "engine/recorder_file.h"
#include "engine/scheduler.h"
#include "engine/simulation.h"
#include "model/core.h"

// Threads that end together. It is counted by reference.
typedef struct {
    _Atomic bool ended;          // so that nothing more can be written by any of them
    _Atomic bool ended_in_order; // by an exit, an exec or a caught signal, which publish everything
    _Atomic bool was_running;    // a thread ended outside a system call, with its slot open
    _Atomic unsigned reader_count; // of those whose L1 stage has not ended
} Process;

typedef struct Space Space;
typedef struct Run Run;

#define NO_HEAD UINT64_MAX

// One thread, from its start or an exec to its end or the next exec.
typedef struct Reader {
    Run *run;
    ScheduledThread *scheduled;
    Core *core;

    // The L1 stage.
    RingReader ring;
    Space *space; // NULL before the first program is loaded
    Process *process;
    uint64_t first_instructions, first_syscalls; // the slot's counts when it began
    uint64_t last_head; // all that will be read; NO_HEAD while the thread may write more
    QueuedBatch *filling;
    uint64_t batches_made;
    int64_t begun_us, alive_us;
    bool follows_exec;
    bool releases_slot; // at its end, since nobody can write to it any more
    bool skips_blocks;  // as Valgrind does while instrumentation is off

    // The observer stage.
    SimThread thread;
    void *observer_state;
    bool begun;
} Reader;

struct Run {
    const SimOptions *options;
    RecorderSettings settings;
    CoreSettings core_settings;
    RecorderFile *recorder_file;
    Arena *arena;
    Scheduler *scheduler;
    BatchPool *batches;
    SimResult *result;
    _Atomic size_t readers_started;
    _Atomic uint64_t instructions_simulated;
    _Atomic bool ending; // the first process has ended: read what there is, and wait for no more
    _Atomic bool was_outlived; // final before `ending` is set
    _Atomic bool failed;

    GMutex mapping_lock; // for these, and result->mappings
    GHashTable *known_mappings;

    GMutex result_lock; // for the error, and the rest of `result`
    GError *error;
};

// In simulation.c. The first failure is the run's error; the program goes on unwatched.
G_GNUC_PRINTF(3, 4) void run_fail(Run *run, ErrorCode code, const char *format, ...);
void run_fail_full(Run *run);
// Adds the warning, unless it is there already.
G_GNUC_PRINTF(2, 3) void run_warn(Run *run, const char *format, ...);
// A warning that some of the program was not counted, which makes the result incomplete.
G_GNUC_PRINTF(2, 3) void run_warn_incomplete(Run *run, const char *format, ...);
void run_fail_damaged(Run *run, const char *what);

// In launch.c.
typedef struct Launch Launch;
Launch *launch_start(Run *run, GError **error);
// Returns when the first process has ended, with its status in the result. Frees the Launch.
void launch_watch(Launch *launch, Run *run);

// In reader.c.
extern const SchedulerStages reader_stages;
// Takes over the references to `space`, which may be NULL, and `process`.
Reader *reader_new(Run *run, RingReader ring, Space *space, Process *process);
Reader *reader_new_first(Run *run);
void reader_start(Reader *reader); // the scheduler frees it
void reader_free(Reader *reader);  // one that was never started
bool reader_writer_has_ended(const Reader *reader);

// In l1_stage.c and later_stages.c; see SchedulerStages.
bool reader_run_l1_stage(Reader *reader);
void reader_run_outer_stage(Reader *reader, QueuedBatch *queued, CoreScratch *scratch,
                            bool is_kept);
void reader_run_observer_stage(Reader *reader, QueuedBatch *queued);

// In space.c. A Space is counted by reference. These return NULL after failing the run.
Space *space_new(Run *run, uint64_t slot);
Space *space_fork(Run *run, Space *parent, const SpawnEvent *event);
Space *space_ref(Space *space);
void space_unref(Space *space);
// As SimHeapMessage.find_mapping.
bool space_find_mapping(void *space, uint64_t own_number, uint32_t *number);
// Whether its writer may soon have to wait.
bool space_has_backlog(const Space *space);
// Reads all the definitions that are published. The ids stay valid for the life of the Space.
BlockIds space_catch_up(Space *space);
