#include "engine/scheduler.h"

#include "base/cgroup.h"
#include "base/debug.h"
#include "engine/placement.h"

#include <sched.h>
#include <time.h>

enum {
    MAX_QUEUED = SCHEDULER_MAX_QUEUED_BATCHES,
    // Waking a worker takes about as long as simulating one batch, so it is done only for a few.
    BACKLOG = 4,
    // A worker that changes stage must refill its caches with the other stage's tables. So it runs
    // the outer stage this far ahead in one go, which is over half of the queue, and comes back to
    // it only when half of that is left.
    FULL_RUN_AHEAD = 20,
    // For the same reason, the L1 stage is taken up again only once the rest of the queue is free.
    ROOM_WITH_OBSERVERS = MAX_QUEUED - FULL_RUN_AHEAD,
    // With more threads than this, finding those that run would cost more than hand-offs gain.
    MAX_THREADS_FOR_HAND_OFFS = 64,
    // With more threads than this, a worker that is busy looks at all their writers only so often.
    // A ring lasts ten times as long, and the lock is held for a few percent of that time.
    FEW_THREADS = 4,
    HAND_OFF_INTERVAL_US = 150,
    // Busy workers look at dormant threads this often, which is less than a ring takes to fill.
    // With a large pool it is less often, so that looking takes under 2% of the time.
    DORMANT_INTERVAL_US = 1000,
    DORMANT_INTERVAL_FOR_EACH_US = 10,
    // Processors whose numbers differ by this are taken for one, which can cost only speed.
    PROCESSOR_SLOTS = 1024,
    // For the statistics. Whoever seems to hold the lock for longer has lost its processor.
    LONGEST_HOLD_NS = 50000,
};

// The lock guards all of it but the first three fields, which never change.
struct ScheduledThread {
    Scheduler *scheduler;
    void *reader;
    ThreadWriter writer;

    GList link; // in Scheduler.threads or Scheduler.dormant
    bool l1_runs, outer_runs, observers_run;
    bool l1_has_ended;
    GQueue batches;        // the oldest first
    GList *next_for_outer; // the first of those that the outer stage has not finished; or NULL
    unsigned run_ahead;    // how many come before that one
    StageTimes times;
};

struct Scheduler {
    SchedulerOptions options;
    GMutex lock;
    GQueue threads; // the one that was served last is at the end
    // Those that are blocked in the kernel with nothing left to simulate. No policy counts them.
    GQueue dormant;
    int64_t handed_off_us, woke_dormant_us;
    bool had_spare_processor;       // at the last hand-off
    uint64_t locked_at_ns, held_ns; // for the statistics
    bool is_finishing, is_held;
    GPtrArray *workers; // GThread
    unsigned idle_workers;
    uint8_t busy_workers_on[PROCESSOR_SLOTS]; // by processor, as each worker last saw it
};

typedef enum { STAGE_L1, STAGE_OUTER, STAGE_OBSERVERS } Stage;

// ---- The lock. Every static function below is called with it, unless it says otherwise.

static _Thread_local bool holds_lock;
static _Thread_local unsigned own_processor; // of a worker, when it last looked

static uint64_t statistics_clock_ns(void) {
    struct timespec time = {0};
    if (debug_is_on(DEBUG_STATISTICS)) clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void lock(Scheduler *scheduler) {
    g_assert(!holds_lock);
    g_mutex_lock(&scheduler->lock);
    holds_lock = true;
    scheduler->locked_at_ns = statistics_clock_ns();
}

static void unlock(Scheduler *scheduler) {
    g_assert(holds_lock);
    holds_lock = false;
    const uint64_t held_ns = statistics_clock_ns() - scheduler->locked_at_ns;
    scheduler->held_ns += MIN(held_ns, LONGEST_HOLD_NS);
    g_mutex_unlock(&scheduler->lock);
}

static bool is_on(const Scheduler *scheduler, Optimisation optimisation) {
    return optimisation_on(scheduler->options.disabled, optimisation);
}

static bool has_threads(const Scheduler *scheduler) {
    return scheduler->threads.length || scheduler->dormant.length;
}

// The stages of a thread that runs must not keep the workers from noticing that another has woken.
static bool dormant_are_due(const Scheduler *scheduler) {
    return scheduler->dormant.length &&
           g_get_monotonic_time() - scheduler->woke_dormant_us >
               DORMANT_INTERVAL_US +
                   DORMANT_INTERVAL_FOR_EACH_US * (int64_t)scheduler->dormant.length;
}

static bool writer_may_write(const ScheduledThread *thread) {
    return !thread->l1_has_ended && !*thread->writer.process_has_ended;
}

static WriterState writer_state(const ScheduledThread *thread) {
    return writer_may_write(thread) ? slot_writer_state(thread->writer.control) : WRITER_AWAY;
}

// Where it last went to sleep.
static unsigned writer_processor(const ScheduledThread *thread) {
    return thread->writer.control->processor % PROCESSOR_SLOTS;
}

static void note_own_processor(Scheduler *scheduler, bool was_busy, bool is_busy) {
    g_assert(holds_lock && scheduler->busy_workers_on[own_processor] >= was_busy);
    scheduler->busy_workers_on[own_processor] -= was_busy;
    own_processor = (unsigned)sched_getcpu() % PROCESSOR_SLOTS;
    scheduler->busy_workers_on[own_processor] += is_busy;
}

static void *work(void *data);

static void call_for_help(Scheduler *scheduler) {
    g_assert(holds_lock);
    if (scheduler->is_held) return;
    if (scheduler->idle_workers)
        arena_ring_doorbell(scheduler->options.arena, 1);
    else if (scheduler->workers->len < scheduler->options.processor_count)
        g_ptr_array_add(scheduler->workers, g_thread_new("misscope-model", work, scheduler));
}

// ---- Hand-offs and placement

static bool hands_off(const Scheduler *scheduler) {
    return scheduler->threads.length <= MAX_THREADS_FOR_HAND_OFFS && !scheduler->is_finishing &&
           is_on(scheduler, OPTIMISATION_HAND_OFFS);
}

// A writer under a seccomp filter spins when its ring is full, and never sleeps.
static bool reading_can_wait(const ScheduledThread *thread) {
    return thread->l1_runs || (writer_state(thread) == WRITER_RUNS &&
                               slot_unread_chunks(thread->writer.control) < RING_CHUNKS &&
                               !thread->scheduler->options.stages->is_urgent(thread->reader));
}

static Placement placement_of(const ScheduledThread *thread) {
    const Scheduler *scheduler = thread->scheduler;
    if (scheduler->options.processor_count != 2 || scheduler->threads.length > 1 ||
        !hands_off(scheduler) || !is_on(scheduler, OPTIMISATION_PLACEMENT) ||
        !writer_may_write(thread))
        return PLACE_ANYWHERE;
    const SlotControl *control = thread->writer.control;
    return placement_choose(&(PlacementFacts){
        .times = thread->times,
        .ring_has_wrapped = control->chunks_read >= RING_CHUNKS,
        .writer_sleeps = control->writer_sleeps,
        .reading_can_wait = reading_can_wait(thread),
        .writer_processor = writer_processor(thread),
        .own_processor = own_processor,
    });
}

// What the calling worker should do about the processors.
typedef struct {
    bool processor_is_spare; // so another worker would help
    bool must_step_aside;
    SlotControl *waiting_writer; // one that sleeps with room in its ring, and last ran here
} HandOff;

// A writer is woken if no worker is on its processor. A placed one waits until its ring is nearly
// empty, since the L1 stage is about to come there. One that is not placed cannot wait for a lone
// worker to step aside, since the kernel will find it the idle processor.
static bool should_wake(const ScheduledThread *thread, bool is_needed, unsigned busy_workers) {
    bool processor_is_free = !thread->scheduler->busy_workers_on[writer_processor(thread)];
    if (placement_of(thread) != PLACE_ANYWHERE) return processor_is_free && is_needed;
    return processor_is_free || (busy_workers == 1 && is_needed);
}

// Wakes the writers that can run now.
static HandOff hand_off(Scheduler *scheduler) {
    if (!hands_off(scheduler)) return (HandOff){.processor_is_spare = true};
    note_own_processor(scheduler, true, true);
    unsigned busy_workers = scheduler->workers->len - scheduler->idle_workers, running_writers = 0;
    HandOff decision = {0};
    for (GList *link = scheduler->threads.head; link; link = link->next) {
        const ScheduledThread *thread = link->data;
        WriterState state = writer_state(thread);
        running_writers += state == WRITER_RUNS;
        if (state != WRITER_HAS_ROOM && state != WRITER_IS_NEEDED) continue;
        if (should_wake(thread, state == WRITER_IS_NEEDED, busy_workers)) {
            slot_wake_writer(thread->writer.control);
            running_writers++;
        } else if (writer_processor(thread) == own_processor) {
            decision.waiting_writer = thread->writer.control;
            decision.must_step_aside |= state == WRITER_IS_NEEDED;
        }
    }
    unsigned in_use = busy_workers + running_writers,
             processors = scheduler->options.processor_count;
    decision.processor_is_spare = in_use < processors;
    decision.must_step_aside |= busy_workers > 1 && in_use > processors;
    scheduler->had_spare_processor = decision.processor_is_spare;
    return decision;
}

// For a worker that has more to do in its stage.
static HandOff hand_off_if_due(Scheduler *scheduler) {
    if (scheduler->threads.length > FEW_THREADS && hands_off(scheduler)) {
        const int64_t now_us = g_get_monotonic_time();
        if (now_us - scheduler->handed_off_us < HAND_OFF_INTERVAL_US)
            return (HandOff){.processor_is_spare = scheduler->had_spare_processor};
        scheduler->handed_off_us = now_us;
    }
    return hand_off(scheduler);
}

static void wake_writer_without_hand_off(const ScheduledThread *thread) {
    if (!hands_off(thread->scheduler) && writer_state(thread) == WRITER_IS_NEEDED)
        slot_wake_writer(thread->writer.control);
}

// ---- Which stages have work

// A lone worker finishes each batch while it is still in the processor's cache.
static unsigned queue_limit(const Scheduler *scheduler) {
    return scheduler->options.processor_count > 1 && is_on(scheduler, OPTIMISATION_PIPELINE)
               ? MAX_QUEUED
               : 1;
}

static bool queue_has_room(const ScheduledThread *thread) {
    const GList *waiting = thread->next_for_outer;
    return thread->scheduler->options.stages->has_room(
        thread->reader, waiting ? waiting->data : NULL, thread->batches.length,
        queue_limit(thread->scheduler));
}

static bool l1_stage_is_ready(const ScheduledThread *thread) {
    return !thread->l1_runs && !thread->l1_has_ended &&
           thread->scheduler->options.stages->has_input(thread->reader) && queue_has_room(thread);
}

static bool outer_stage_is_ready(const ScheduledThread *thread) {
    return !thread->outer_runs && thread->next_for_outer &&
           thread->scheduler->options.stages->is_ready(thread->reader,
                                                       thread->next_for_outer->data);
}

static bool observers_have_batch(const ScheduledThread *thread) {
    return thread->run_ahead || outer_stage_is_ready(thread);
}

// With several threads, each worker can have a whole pipeline to itself. With a short queue, the L1
// stage is the slowest, and running ahead would gain nothing.
static bool wants_run_ahead(const ScheduledThread *thread, unsigned batch_count) {
    return thread->scheduler->threads.length == 1 && thread->batches.length > MAX_QUEUED / 2 &&
           thread->run_ahead < batch_count;
}

static bool can_run_ahead(const ScheduledThread *thread) {
    return thread->scheduler->options.has_slow_observers && outer_stage_is_ready(thread) &&
           (thread->observers_run || wants_run_ahead(thread, FULL_RUN_AHEAD));
}

// Whether this worker is the one to run an L1 stage that is ready.
static bool takes_l1_stage(const ScheduledThread *thread, bool has_other_work) {
    Scheduler *scheduler = thread->scheduler;
    Placement placement = placement_of(thread);
    // With no batch left, waiting for the writer to sleep would leave this processor idle.
    if (placement == PLACE_LATER) return !thread->batches.length;
    if (placement != PLACE_THERE) return true;
    if (scheduler->busy_workers_on[writer_processor(thread)]) return false;
    if (!has_other_work || scheduler->busy_workers_on[own_processor] > 1) return true;
    call_for_help(scheduler);
    return false;
}

static bool is_dormant(const ScheduledThread *thread) {
    return !thread->batches.length && !thread->l1_runs && !thread->observers_run &&
           writer_may_write(thread) && thread->writer.control->in_syscall &&
           !thread->scheduler->options.stages->has_input(thread->reader);
}

static void move_thread(ScheduledThread *thread, GQueue *from, GQueue *to) {
    g_queue_unlink(from, &thread->link);
    g_queue_push_tail_link(to, &thread->link);
}

// Returns whether any has woken.
static bool wake_dormant(Scheduler *scheduler) {
    const guint count_before = scheduler->dormant.length;
    for (GList *link = scheduler->dormant.head, *next; link; link = next) {
        next = link->next;
        if (!is_dormant(link->data))
            move_thread(link->data, &scheduler->dormant, &scheduler->threads);
    }
    scheduler->woke_dormant_us = g_get_monotonic_time();
    return scheduler->dormant.length < count_before;
}

// Takes the first thread with work, which then goes to the end of the list so that all are served.
// Its L1 stage comes first, since the program may be waiting for that. The search goes on only to
// see whether there is work for another worker too.
static ScheduledThread *choose_work(Scheduler *scheduler, bool processor_is_spare, Stage *stage) {
    ScheduledThread *chosen = NULL;
    for (GList *link = scheduler->threads.head, *next; link; link = next) {
        ScheduledThread *thread = link->data;
        next = link->next;
        if (is_dormant(thread)) {
            move_thread(thread, &scheduler->threads, &scheduler->dormant);
            continue;
        }
        wake_writer_without_hand_off(thread);
        bool runs_ahead = can_run_ahead(thread);
        bool later_is_ready =
            runs_ahead || (observers_have_batch(thread) && !thread->observers_run);
        bool l1_is_ready = l1_stage_is_ready(thread) && takes_l1_stage(thread, later_is_ready);
        if (!l1_is_ready && !later_is_ready) continue;
        if (chosen) {
            call_for_help(scheduler);
            break;
        }
        chosen = thread;
        // With several threads there may be no other worker to spare for a backlog.
        bool has_backlog = later_is_ready && thread->batches.length >= BACKLOG;
        bool backlog_comes_first = has_backlog && scheduler->threads.length > 1;
        *stage = l1_is_ready && !backlog_comes_first ? STAGE_L1
                 : runs_ahead                        ? STAGE_OUTER
                                                     : STAGE_OBSERVERS;
        bool all_workers_are_busy = !scheduler->idle_workers &&
                                    scheduler->workers->len == scheduler->options.processor_count;
        if (!processor_is_spare || all_workers_are_busy) break;
        if (l1_is_ready && has_backlog) call_for_help(scheduler);
    }
    if (chosen) move_thread(chosen, &scheduler->threads, &scheduler->threads);
    return chosen;
}

// ---- Running them. These release the lock while a stage runs.

static void run_l1_stage(ScheduledThread *thread) {
    Scheduler *scheduler = thread->scheduler;
    const SchedulerStages *stages = scheduler->options.stages;
    g_assert(!thread->l1_runs && !thread->l1_has_ended);
    bool moves = placement_of(thread) == PLACE_THERE;
    thread->l1_runs = true;
    unlock(scheduler);
    if (moves) placement_move_to(writer_processor(thread));
    const uint64_t used_before_us = debug_thread_time_us();
    int64_t began_us = g_get_monotonic_time();
    bool goes_on = stages->run_l1_stage(thread->reader);
    int64_t took_us = g_get_monotonic_time() - began_us;
    debug_count("time in the L1 stage, us", debug_thread_time_us() - used_before_us);
    debug_count("moves to the writer's processor", moves);
    lock(scheduler);
    stage_times_add(&thread->times, took_us, 0);
    thread->l1_runs = false;
    thread->l1_has_ended = !goes_on;
    if (!goes_on) stages->close_input(thread->reader);
}

static void run_outer_stage(ScheduledThread *thread, void *scratch, bool runs_ahead) {
    Scheduler *scheduler = thread->scheduler;
    GList *batch = thread->next_for_outer;
    g_assert(batch && !thread->outer_runs);
    thread->outer_runs = true;
    unlock(scheduler);
    const uint64_t used_before_us = debug_thread_time_us();
    scheduler->options.stages->run_outer_stage(thread->reader, batch->data, scratch, runs_ahead);
    debug_count("time in the outer stage, us", debug_thread_time_us() - used_before_us);
    debug_count("batches run ahead", runs_ahead);
    lock(scheduler);
    thread->outer_runs = false;
    thread->next_for_outer = batch->next;
    thread->run_ahead++;
}

static void observe_oldest_batch(ScheduledThread *thread, void *scratch) {
    Scheduler *scheduler = thread->scheduler;
    const SchedulerStages *stages = scheduler->options.stages;
    int64_t began_us = g_get_monotonic_time();
    if (!thread->run_ahead) run_outer_stage(thread, scratch, false);
    if (can_run_ahead(thread) && thread->batches.length >= BACKLOG &&
        hand_off(scheduler).processor_is_spare)
        call_for_help(scheduler);
    void *batch = thread->batches.head->data;
    g_assert(thread->run_ahead && thread->batches.head != thread->next_for_outer);
    unlock(scheduler);
    const uint64_t used_before_us = debug_thread_time_us();
    stages->run_observer_stage(thread->reader, batch);
    debug_count("time in the observer stage, us", debug_thread_time_us() - used_before_us);
    debug_count("batches", 1);
    lock(scheduler);
    stage_times_add(&thread->times, 0, g_get_monotonic_time() - began_us);
    g_queue_pop_head_link(&thread->batches);
    thread->run_ahead--;
    stages->recycle(thread->reader, batch);
}

// The L1 stage may have stopped at a full queue. Once there is room again, another worker is called
// for it, or else this one leaves the observers to take it.
static bool should_leave_for_l1_stage(const ScheduledThread *thread, bool processor_is_spare) {
    Scheduler *scheduler = thread->scheduler;
    unsigned room = scheduler->options.has_slow_observers ? ROOM_WITH_OBSERVERS : BACKLOG;
    if (thread->batches.length > MAX_QUEUED - room || !l1_stage_is_ready(thread)) return false;
    Placement placement = placement_of(thread);
    if (placement == PLACE_HERE) return true;
    if (!processor_is_spare || !thread->batches.length)
        return placement == PLACE_ANYWHERE && scheduler->threads.length == 1;
    call_for_help(scheduler);
    return false;
}

static void run_observer_stage(ScheduledThread *thread, void *scratch) {
    g_assert(!thread->observers_run);
    thread->observers_run = true;
    for (bool leaves = false; !leaves && observers_have_batch(thread);) {
        observe_oldest_batch(thread, scratch);
        HandOff decision = hand_off_if_due(thread->scheduler);
        bool run_ahead_is_short =
            can_run_ahead(thread) && wants_run_ahead(thread, FULL_RUN_AHEAD / 2);
        leaves = should_leave_for_l1_stage(thread, decision.processor_is_spare) ||
                 decision.must_step_aside || run_ahead_is_short;
    }
    thread->observers_run = false;
}

static void retire_if_done(ScheduledThread *thread) {
    Scheduler *scheduler = thread->scheduler;
    if (!thread->l1_has_ended || thread->observers_run || thread->batches.length) return;
    g_assert(!thread->l1_runs && !thread->outer_runs && !thread->run_ahead);
    g_queue_unlink(&scheduler->threads, &thread->link);
    if (!has_threads(scheduler))
        arena_ring_doorbell(scheduler->options.arena, SCHEDULER_MAX_WORKERS);
    unlock(scheduler);
    scheduler->options.stages->retire(thread->reader);
    g_free(thread);
    lock(scheduler);
}

// The writer is woken without the lock, since it will take this processor at once.
static void rest(Scheduler *scheduler, SlotControl *waiting_writer, uint32_t doorbell) {
    scheduler->idle_workers++;
    note_own_processor(scheduler, true, false);
    unlock(scheduler);
    if (waiting_writer) slot_wake_writer(waiting_writer);
    debug_count("waits of a worker", 1);
    debug_count("hand-offs to a writer", waiting_writer != NULL);
    arena_wait_for_doorbell(scheduler->options.arena, doorbell);
    lock(scheduler);
    scheduler->idle_workers--;
    note_own_processor(scheduler, false, true);
}

// A worker's whole life. It takes the lock itself.
static void *work(void *data) {
    static const char *const stage_names[] = {"L1", "outer", "observer"};
    Scheduler *scheduler = data;
    void *scratch = scheduler->options.stages->scratch_new();
    lock(scheduler);
    note_own_processor(scheduler, false, true);
    while (has_threads(scheduler)) {
        // It is read first, so that work which comes after the search ends the rest at once.
        uint32_t doorbell = atomic_load(&arena_header(scheduler->options.arena)->doorbell);
        if (scheduler->is_held) {
            rest(scheduler, NULL, doorbell);
            continue;
        }
        if (dormant_are_due(scheduler)) wake_dormant(scheduler);
        HandOff decision = hand_off(scheduler);
        Stage stage = STAGE_L1;
        ScheduledThread *thread = decision.must_step_aside
                                      ? NULL
                                      : choose_work(scheduler, decision.processor_is_spare, &stage);
        if (!thread) {
            if (decision.must_step_aside || !wake_dormant(scheduler))
                rest(scheduler, decision.waiting_writer, doorbell);
            continue;
        }
        debug_log(DEBUG_SCHEDULER,
                  "processor %u takes the %s stage of thread %p: %u batches queued, %u run ahead",
                  own_processor, stage_names[stage], thread->reader, thread->batches.length,
                  thread->run_ahead);
        if (stage == STAGE_L1)
            run_l1_stage(thread);
        else if (stage == STAGE_OUTER)
            run_outer_stage(thread, scratch, true);
        else
            run_observer_stage(thread, scratch);
        retire_if_done(thread);
    }
    unlock(scheduler);
    scheduler->options.stages->scratch_free(scratch);
    return NULL;
}

// ---- The interface

unsigned scheduler_processor_count(void) {
    const unsigned usable = cgroup_usable_processors();
    return MIN(usable, SCHEDULER_MAX_WORKERS);
}

Scheduler *scheduler_new(const SchedulerOptions *options) {
    g_assert(options->processor_count >= 1 && options->processor_count <= SCHEDULER_MAX_WORKERS);
    Scheduler *scheduler = g_new0(Scheduler, 1);
    scheduler->options = *options;
    scheduler->workers = g_ptr_array_new();
    return scheduler;
}

void scheduler_add_thread(Scheduler *scheduler, void *reader, ThreadWriter writer,
                          ScheduledThread **added) {
    ScheduledThread *thread = *added = g_new(ScheduledThread, 1);
    *thread = (ScheduledThread){scheduler, reader, writer, .link.data = thread};
    lock(scheduler);
    // Workers leave when the last thread retires.
    g_assert(has_threads(scheduler) || !scheduler->workers->len);
    g_queue_push_tail_link(&scheduler->threads, &thread->link);
    if (!scheduler->workers->len) call_for_help(scheduler);
    unlock(scheduler);
}

bool scheduler_queue_batch(ScheduledThread *thread, GList *batch) {
    Scheduler *scheduler = thread->scheduler;
    lock(scheduler);
    g_assert(thread->l1_runs);
    g_queue_push_tail_link(&thread->batches, batch);
    if (!thread->next_for_outer) thread->next_for_outer = batch;
    wake_writer_without_hand_off(thread);
    if (dormant_are_due(scheduler)) wake_dormant(scheduler);
    HandOff decision = hand_off_if_due(scheduler);
    if (thread->batches.length >= BACKLOG && !thread->observers_run && decision.processor_is_spare)
        call_for_help(scheduler);
    bool goes_on = queue_has_room(thread) && !decision.must_step_aside && !scheduler->is_held;
    unlock(scheduler);
    return goes_on;
}

void scheduler_visit_live_threads(Scheduler *scheduler, void (*visit)(void *reader, void *data),
                                  void *data) {
    lock(scheduler);
    const GQueue *queues[] = {&scheduler->threads, &scheduler->dormant};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        for (GList *link = queues[i]->head; link; link = link->next) {
            const ScheduledThread *thread = link->data;
            if (writer_may_write(thread)) visit(thread->reader, data);
        }
    unlock(scheduler);
}

// It keeps the lock, which a resting worker also takes now and then.
void scheduler_hold(Scheduler *scheduler) {
    enum { POLL_US = 200 };
    lock(scheduler);
    scheduler->is_held = true;
    while (has_threads(scheduler) && scheduler->idle_workers < scheduler->workers->len) {
        unlock(scheduler);
        g_usleep(POLL_US);
        lock(scheduler);
    }
}

void scheduler_release(Scheduler *scheduler) {
    scheduler->is_held = false;
    if (has_threads(scheduler)) call_for_help(scheduler);
    unlock(scheduler);
}

void scheduler_release_in_child(Scheduler *scheduler) {
    g_ptr_array_set_size(scheduler->workers, 0);
    scheduler->idle_workers = 0;
    scheduler->is_finishing = true;
    scheduler_release(scheduler);
}

// The first worker leaves only when no thread is left, and after that no worker is started.
void scheduler_finish(Scheduler *scheduler) {
    lock(scheduler);
    scheduler->is_finishing = true;
    GThread *first = scheduler->workers->len ? scheduler->workers->pdata[0] : NULL;
    unlock(scheduler);
    arena_ring_doorbell(scheduler->options.arena, SCHEDULER_MAX_WORKERS);
    if (first) g_thread_join(first);
    for (guint i = 1; i < scheduler->workers->len; i++) g_thread_join(scheduler->workers->pdata[i]);
    debug_count("time with the scheduler locked, us", scheduler->held_ns / 1000);
    debug_count("workers", scheduler->workers->len);
    g_ptr_array_unref(scheduler->workers);
    g_free(scheduler);
}
