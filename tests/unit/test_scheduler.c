// The scheduler's contract, with made-up stages on real workers, and the rules of placement.
#include "engine/placement.h"
#include "engine/scheduler.h"

#include <sched.h>

enum { FIRST_BATCHES = 600, CHILD_BATCHES = 60, BATCHES_BETWEEN_CHILDREN = 100, CHILDREN = 5 };

typedef struct {
    GList link;
    unsigned number;
    bool is_simulated;
    const void *scratch; // that holds its results; NULL if it holds them itself
} FakeBatch;

// Only the atomic fields are shared between stages that may run at once. The others rely on the
// scheduler's order, which ThreadSanitizer checks.
typedef struct {
    ScheduledThread *scheduled;
    SlotControl control;
    _Atomic bool process_has_ended;
    _Atomic int in_l1, in_outer, in_observers;
    _Atomic unsigned queued, observed, recycled;
    unsigned total, simulated;
    bool is_closed;
} FakeThread;

static Scheduler *scheduler;
static unsigned queue_limit;
static _Atomic unsigned retired, scratches, ran_ahead;
static _Thread_local const void *own_scratch;

static void start_thread(unsigned batch_count) {
    FakeThread *thread = g_aligned_alloc0(1, sizeof *thread, _Alignof(FakeThread));
    thread->total = batch_count;
    thread->control.in_syscall = true; // so that it leaves every processor to the workers
    scheduler_add_thread(scheduler, thread,
                         (ThreadWriter){&thread->control, &thread->process_has_ended},
                         &thread->scheduled);
}

// Each stage gives up its processor, so that the others get to run in its midst.
static void enter(_Atomic int *workers_inside) {
    g_assert_cmpint((*workers_inside)++, ==, 0);
    sched_yield();
}

static bool has_input(const void *data) {
    g_assert_cmpint(((const FakeThread *)data)->in_l1, ==, 0);
    return true;
}

static void close_input(void *data) {
    FakeThread *thread = data;
    g_assert_cmpuint(thread->queued, ==, thread->total);
    thread->is_closed = true;
}

static void recycle(void *data, void *batch) {
    ((FakeThread *)data)->recycled++;
    g_free(batch);
}

static bool run_l1_stage(void *data) {
    FakeThread *thread = data;
    enter(&thread->in_l1);
    for (bool may_go_on = true; may_go_on && thread->queued < thread->total;) {
        g_assert_cmpuint(thread->queued - thread->recycled, <, queue_limit);
        FakeBatch *batch = g_new(FakeBatch, 1);
        *batch = (FakeBatch){.link.data = batch, .number = thread->queued++};
        may_go_on = scheduler_queue_batch(thread->scheduled, &batch->link);
    }
    bool goes_on = thread->queued < thread->total;
    thread->in_l1--;
    return goes_on;
}

static void run_outer_stage(void *data, void *item, void *scratch, bool runs_ahead) {
    FakeThread *thread = data;
    FakeBatch *batch = item;
    enter(&thread->in_outer);
    g_assert_cmpuint(batch->number, ==, thread->simulated++);
    batch->is_simulated = true;
    batch->scratch = runs_ahead ? NULL : scratch;
    *(const FakeBatch **)scratch = batch;
    ran_ahead += runs_ahead;
    thread->in_outer--;
}

static void run_observer_stage(void *data, void *item) {
    FakeThread *thread = data;
    const FakeBatch *batch = item;
    enter(&thread->in_observers);
    g_assert_true(batch->is_simulated);
    g_assert_cmpuint(batch->number, ==, thread->observed++);
    if (batch->scratch) {
        g_assert_true(batch->scratch == own_scratch);
        g_assert_true(*(const FakeBatch *const *)own_scratch == batch);
    }
    if (thread->total == FIRST_BATCHES && batch->number &&
        batch->number % BATCHES_BETWEEN_CHILDREN == 0)
        start_thread(CHILD_BATCHES);
    thread->in_observers--;
}

static void retire(void *data) {
    FakeThread *thread = data;
    g_assert_true(thread->is_closed);
    g_assert_cmpuint(thread->observed, ==, thread->total);
    g_assert_cmpuint(thread->recycled, ==, thread->total);
    g_aligned_free(thread);
    retired++;
}

static void *scratch_new(void) {
    scratches++;
    void *scratch = g_new0(FakeBatch *, 1);
    own_scratch = scratch;
    return scratch;
}

static bool has_room(const void *data, const void *waiting, unsigned queued, unsigned limit) {
    (void)data, (void)waiting;
    return queued < limit;
}

static bool is_ready(const void *data, const void *batch) {
    (void)data, (void)batch;
    return true;
}

static const SchedulerStages stages = {
    has_input,    has_input,       has_room,           is_ready, close_input, recycle,
    run_l1_stage, run_outer_stage, run_observer_stage, retire,   scratch_new, g_free,
};

static void run(unsigned processors, bool has_slow_observers, DisabledSet disabled) {
    Arena *arena = arena_new(&(RecorderSettings){0}, NULL);
    bool is_pipelined = processors > 1 && optimisation_on(disabled, OPTIMISATION_PIPELINE);
    queue_limit = is_pipelined ? SCHEDULER_MAX_QUEUED_BATCHES : 1;
    retired = scratches = ran_ahead = 0;
    scheduler = scheduler_new(
        &(SchedulerOptions){&stages, arena, processors, has_slow_observers, disabled});
    start_thread(FIRST_BATCHES);
    while (retired < CHILDREN / 2) g_usleep(1000); // the rest runs without hand-offs
    scheduler_finish(scheduler);
    g_assert_cmpuint(retired, ==, 1 + CHILDREN);
    g_assert_cmpuint(scratches, <=, processors);
    if (!has_slow_observers || !is_pipelined) g_assert_cmpuint(ran_ahead, ==, 0);
    arena_free(arena);
}

static void test_stages_keep_their_order(void) {
    const DisabledSet switches[] = {0, 1U << OPTIMISATION_PIPELINE, 1U << OPTIMISATION_HAND_OFFS};
    const unsigned processor_counts[] = {1, 2, 4, 16};
    for (size_t s = 0; s < G_N_ELEMENTS(switches); s++)
        for (size_t p = 0; p < G_N_ELEMENTS(processor_counts); p++) {
            run(processor_counts[p], false, switches[s]);
            run(processor_counts[p], true, switches[s]);
        }
}

static void test_writer_states(void) {
    SlotControl control = {.head = (uint64_t)RING_CHUNKS * CHUNK_BYTES};
    g_assert_cmpint(slot_writer_state(&control), ==, WRITER_RUNS);
    control.writer_sleeps = true;
    g_assert_cmpint(slot_writer_state(&control), ==, WRITER_AWAY);
    control.chunks_read = RING_CHUNKS / 2;
    g_assert_cmpint(slot_writer_state(&control), ==, WRITER_HAS_ROOM);
    control.chunks_read = RING_CHUNKS - 1;
    g_assert_cmpint(slot_writer_state(&control), ==, WRITER_IS_NEEDED);
    slot_wake_writer(&control);
    g_assert_cmpint(slot_writer_state(&control), ==, WRITER_RUNS);
}

static void test_placement(void) {
    PlacementFacts facts = {.times = {100, 100}, .writer_sleeps = true, .writer_processor = 1};
    g_assert_cmpint(placement_choose(&facts), ==, PLACE_ANYWHERE);
    facts.ring_has_wrapped = true;
    g_assert_cmpint(placement_choose(&facts), ==, PLACE_THERE);
    facts.own_processor = 1;
    g_assert_cmpint(placement_choose(&facts), ==, PLACE_HERE);
    facts.writer_sleeps = false;
    g_assert_cmpint(placement_choose(&facts), ==, PLACE_ANYWHERE);
    facts.reading_can_wait = true;
    g_assert_cmpint(placement_choose(&facts), ==, PLACE_LATER);
    stage_times_add(&facts.times, 1000000, 0);
    g_assert_cmpint(placement_choose(&facts), ==, PLACE_ANYWHERE);
    // A second in which the later stages were as slow outweighs the second before it.
    for (int ms = 0; ms < 500; ms++) stage_times_add(&facts.times, 1000, 1000);
    g_assert_cmpint(placement_choose(&facts), ==, PLACE_LATER);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/scheduler/stages-keep-their-order", test_stages_keep_their_order);
    g_test_add_func("/scheduler/writer-states", test_writer_states);
    g_test_add_func("/scheduler/placement", test_placement);
    return g_test_run();
}
