// Decides which host thread simulates what, and when the program's own threads may run.
//
// Each thread of the program has a pipeline of three stages. The L1 stage reads its ring and fills
// batches; the other two take those batches from a queue, in order:
//
//     writer --ring--> L1 stage --> [ newest ......... | ......... oldest ] --> observer stage
//                                     waiting for the  ^  run ahead: waiting
//                                     outer stage      |  for the observers
//
// Workers are host threads, started as they are needed, up to one for each processor. Any worker
// runs any stage of any thread, but each stage of a thread is run by one worker at a time. Three
// policies decide the rest. None changes a count, and MISSCOPE_DISABLE turns each off.
//
// - Hand-offs (`turns`). Workers and writers together should not outnumber the processors. So a
//   writer whose ring is full sleeps and leaves its processor to a worker, which wakes it and steps
//   aside when the ring is nearly empty. Left to itself, the kernel keeps two of them on one
//   processor while another idles.
// - Run-ahead (`pipeline`). One worker normally takes a batch through the outer and observer
//   stages, while the batch is in its cache. Observers that read every batch are about as slow as a
//   stage of the models, which makes three stages for what may be two processors. The outer stage
//   then runs ahead, so that a worker always finds some stage that is free and has work.
// - Placement (`seats`), which placement.h describes.
//
// One lock guards all that, and is taken a few times for each batch. So that it is held briefly
// however many threads there are, those that are blocked are set aside as *dormant*, and no memory
// is unmapped under it.
#pragma once

#include "engine/arena.h"
#include "trace/optimisation.h"

typedef struct Scheduler Scheduler;
typedef struct ScheduledThread ScheduledThread;

// The work that is scheduled. `reader` is what scheduler_add_thread() was given, and `batch` the
// data of a link that was given to scheduler_queue_batch().
typedef struct {
    // Called with the scheduler's lock held, so they must be quick and must not call it. The first
    // two are never called while the thread's L1 stage runs.
    bool (*has_input)(const void *reader); // enough to be worth a visit, or the thread must end
    bool (*is_urgent)(const void *reader); // its input cannot wait until the ring is full
    // Whether the L1 stage may add to a queue of this length. `waiting` is the first batch in it
    // that the outer stage has not finished, or NULL. The usual answer is `queued < limit`.
    bool (*has_room)(const void *reader, const void *waiting, unsigned queued, unsigned limit);
    // Whether the outer stage may take the batch yet. Only a stage's work can change that.
    bool (*is_ready)(const void *reader, const void *batch);
    void (*close_input)(void *reader); // nobody will look at its ring's control block again
    void (*recycle)(void *reader, void *batch);

    // Reads for a while, and queues batches. Returns false once it has queued the last.
    bool (*run_l1_stage)(void *reader);
    // Unless `runs_ahead`, the same worker calls the observer stage next, so the batch's results
    // may stay in that worker's `scratch`.
    void (*run_outer_stage)(void *reader, void *batch, void *scratch, bool runs_ahead);
    void (*run_observer_stage)(void *reader, void *batch);
    void (*retire)(void *reader); // after its last batch

    void *(*scratch_new)(void); // working memory, one for each worker
    void (*scratch_free)(void *scratch);
} SchedulerStages;

typedef struct {
    const SchedulerStages *stages;
    Arena *arena; // whose doorbell wakes idle workers
    unsigned processor_count;
    bool has_slow_observers; // they read every batch
    DisabledSet disabled;
} SchedulerOptions;

enum {
    SCHEDULER_MAX_WORKERS = 64,
    // A thread's queue. It must ride out the time that a writer takes to fill its ring, but every
    // batch in it is 100 KiB or so that passes through the caches.
    SCHEDULER_MAX_QUEUED_BATCHES = 32,
};

// Those that this process may use (base/cgroup.h), up to SCHEDULER_MAX_WORKERS.
unsigned scheduler_processor_count(void);

Scheduler *scheduler_new(const SchedulerOptions *options);

// What a thread shares with its writer and its process. It must stay valid until the thread
// retires.
typedef struct {
    SlotControl *control;
    const _Atomic bool *process_has_ended;
} ThreadWriter;

// Sets `*added` before any stage can run. The first call starts the first worker; every later one
// must come from a stage of a thread that has not retired.
void scheduler_add_thread(Scheduler *scheduler, void *reader, ThreadWriter writer,
                          ScheduledThread **added);

// For the L1 stage. Returns whether it may go on; if not, it should return soon.
bool scheduler_queue_batch(ScheduledThread *thread, GList *batch);

// Calls `visit`, with the lock held, for each thread whose writer may still write.
void scheduler_visit_live_threads(Scheduler *scheduler, void (*visit)(void *reader, void *data),
                                  void *data);

// The first waits until no worker is in a stage, and keeps them all out until the second is called.
// The child of a fork that was made in between calls the third instead, and gets new workers.
void scheduler_hold(Scheduler *scheduler);
void scheduler_release(Scheduler *scheduler);
void scheduler_release_in_child(Scheduler *scheduler);

// Waits until every thread has retired, and frees the scheduler. From now on has_input() must be
// true for every thread, unless it waits for another's L1 stage.
void scheduler_finish(Scheduler *scheduler);
