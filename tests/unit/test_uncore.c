// Cores that share memory. Where they take turns, the fast models must equal the naive twin, which
// sees every access. Where they run side by side, the interleaver is held to arithmetic.
#include "base/pages.h"
#include "model/cache/coherence_events.h"
#include "model/config/cpu_model_file.h"
#include "model/core.h"
#include "model/uncore/interleaver.h"
#include "naive/naive.h"
#include "support/random_program.h"

enum { CORES = 3 };

// The threads of one address space, with their batches in the order made.
typedef struct {
    BlockTable *table;
    SharingMap *map;
    Interleaver *interleaver;
    InterleavedThread threads[CORES];
    GPtrArray *batches; // OwnedBatch
} Process;

typedef struct {
    unsigned core;
    TimedBatch timed;
    Batch batch;
} OwnedBatch;

static void free_batch(void *owned) {
    timed_batch_clear(&((OwnedBatch *)owned)->timed);
    pages_free(owned, sizeof(OwnedBatch));
}

static OwnedBatch *begin_batch(Process *process, unsigned core) {
    OwnedBatch *owned = pages_new(sizeof *owned);
    owned->core = core;
    owned->timed.batch = &owned->batch;
    g_ptr_array_add(process->batches, owned);
    return owned;
}

// Gives it the new batches, which must be complete by now.
static void interleave(Process *process, ThreadIsAbsent *is_absent) {
    for (guint i = 0; i < process->batches->len; i++) {
        OwnedBatch *owned = process->batches->pdata[i];
        if (!owned->timed.link.data)
            interleaver_add(process->interleaver, &process->threads[owned->core], &owned->timed);
    }
    interleaver_run(process->interleaver, is_absent);
}

static bool is_absent(G_GNUC_UNUSED InterleavedThread *thread) {
    return true;
}

static bool is_present(G_GNUC_UNUSED InterleavedThread *thread) {
    return false;
}

static Process *process_new(const char *changes) {
    CpuModel model;
    g_assert_true(cpu_model_load("generic", changes, &model, NULL));
    Process *process = g_new0(Process, 1);
    process->table = block_table_new(&model);
    process->map = sharing_map_new();
    process->interleaver =
        interleaver_new(&process->table->model, process->map, &process->threads[0]);
    process->batches = g_ptr_array_new_with_free_func(free_batch);
    for (unsigned core = 1; core < CORES; core++) {
        process->threads[core].core = core;
        begin_batch(process, 0)->timed.child = &process->threads[core];
    }
    interleave(process, is_absent);
    g_ptr_array_set_size(process->batches, 0);
    return process;
}

static void process_free(Process *process) {
    g_ptr_array_unref(process->batches);
    interleaver_free(process->interleaver);
    sharing_map_free(process->map);
    block_table_free(process->table);
    g_free(process);
}

// ---- Turns, against the twin

typedef struct {
    const char *name, *changes;
    bool is_cautious;
    DisabledSet disabled;
} Scenario;

#define SMALL "l1d.size=2K,l1d.ways=4,l2.size=12K,l2.ways=3,llc.size=40K,llc.ways=5"

static const Scenario scenarios[] = {
    {"generic", NULL, true, 0},
    {"by-pages", NULL, false, 0},
    {"small", SMALL, false, 0},
    {"small-interpreted", SMALL, true, ~0U},
    {"no-l2-long-lines", "l2.size=none,line.size=128", false, 0},
};

typedef struct {
    const Scenario *scenario;
    Process *process;
    RandomProgram *program;
    BlockIds ids;
    Core *cores[CORES];
    NaiveCore twins[CORES];
    SimCounts counts[CORES];
    uint64_t points;
} Trial;

static void run_turn(Trial *trial, unsigned core, size_t words) {
    g_autofree uint64_t *records = g_new0(uint64_t, words + 2 * (size_t)RECORD_MAX_WORDS);
    uint64_t *end = records;
    while (end < records + words) {
        const RandomBlock *block = random_run_block(trial->program, end);
        naive_core_run(&trial->twins[core], &block->parsed, end,
                       random_run_next_address(trial->program));
        end += block->parsed.block.record_words;
    }
    Process *process = trial->process;
    for (const uint64_t *at = records; at < end;) {
        OwnedBatch *owned = begin_batch(process, core);
        const uint64_t waker = trial->points;
        if (at == records)
            timed_batch_add_point(
                &owned->timed,
                (ThreadPoint){.kind = THREAD_WAITED, .number = ++trial->points, .after = waker});
        core_begin_epoch(trial->cores[core],
                         trial->scenario->is_cautious ? DOUBT_ALL_PAGES : DOUBT_NO_PAGES, 0);
        at = core_take_records(trial->cores[core], trial->ids, at, end, &owned->batch);
        if (at == end)
            timed_batch_add_point(&owned->timed,
                                  (ThreadPoint){.kind = THREAD_WAKES, .number = ++trial->points});
        owned->batch.next_address = at == end
                                        ? random_run_next_address(trial->program)
                                        : block_of_header(process->table, trial->ids, *at)->address;
        owned->timed.ends_epoch = true;
        timed_batch_finish(&owned->timed, process->table);
    }
}

static void finish_batches(Trial *trial) {
    CoreScratch *scratch = core_scratch_new();
    GPtrArray *batches = trial->process->batches;
    interleave(trial->process, is_absent);
    for (guint i = 0; i < batches->len; i++) {
        OwnedBatch *owned = batches->pdata[i];
        g_assert_true(owned->timed.is_done);
        core_finish_batch(trial->cores[owned->core], scratch, &owned->batch,
                          &trial->counts[owned->core]);
    }
    g_ptr_array_set_size(batches, 0);
    core_scratch_free(scratch);
}

static void start_cores(Trial *trial) {
    BlockTable *table = trial->process->table;
    const CoreSettings settings = {.blocks = table,
                                   .needs = NEED_BLOCKS | NEED_CACHES | NEED_TLBS,
                                   .has_addresses = true,
                                   .disabled = trial->scenario->disabled,
                                   .code_bytes = 16 << 20};
    for (unsigned core = 0; core < CORES; core++) {
        trial->cores[core] = core_new(&settings);
        trial->twins[core] = naive_core_new(&table->model);
        core_share_memory(trial->cores[core], trial->process->map, core);
        if (!core) continue;
        core_use_last_level(trial->cores[core], last_level_share(core_last_level(trial->cores[0])));
        naive_memory_join(trial->twins[core].memory, trial->twins[0].memory);
    }
}

// Returns the coherence misses.
static uint64_t run_trial(const Scenario *scenario, uint32_t seed) {
    enum { BLOCKS = 150, TURNS = 150 };
    Trial trial = {.scenario = scenario, .process = process_new(scenario->changes)};
    const CpuModel *model = &trial.process->table->model;
    RandomProgram *program = trial.program = random_program_new(model, seed, BLOCKS, true);
    uint32_t numbers[BLOCKS];
    for (uint32_t i = 0; i < BLOCKS; i++)
        numbers[i] = block_table_add(trial.process->table, &program->blocks[i].parsed)->number;
    trial.ids = (BlockIds){numbers, BLOCKS};
    start_cores(&trial);
    for (int turn = 0; turn < TURNS; turn++) {
        if (random_one_in(program, 12)) random_run_new_phase(program);
        run_turn(&trial, random_below(program, CORES), RANDOM_PICK(program, 1, 10, 200, 3000));
        if (random_one_in(program, 10)) finish_batches(&trial);
    }
    finish_batches(&trial);

    uint64_t coherence_misses = 0;
    for (unsigned core = CORES; core--;) {
        // A write to a private page is not listed. Another core can have a copy of that line, with
        // no access of its own to the page, only if it has fetched it as code.
        const uint64_t unseen =
            scenario->is_cautious
                ? 0
                : naive_memory_coverage(trial.twins[core].memory)->coherence_misses_in_code;
        for (SimEvent event = 0; event < SIM_EVENT_COUNT; event++) {
            const SimNeeds needs = sim_events[event].needs;
            if ((needs != NEED_CACHES && needs != NEED_TLBS) || sim_event_unavailable(model, event))
                continue;
            const uint64_t fast = sim_counts_value(&trial.counts[core], model, event);
            const uint64_t naive = trial.twins[core].totals.counts[event];
            if (fast > naive || fast + unseen < naive)
                g_test_fail_printf("seed %u, core %u: %s is %" G_GUINT64_FORMAT
                                   ", not %" G_GUINT64_FORMAT,
                                   seed, core, sim_events[event].name, fast, naive);
        }
        coherence_misses += trial.counts[core].of[SIM_COHERENCE_MISSES];
        core_free(trial.cores[core]);
        naive_core_clear(&trial.twins[core]);
    }
    random_program_free(program);
    process_free(trial.process);
    return coherence_misses;
}

static void test_turns(const void *scenario) {
    for (uint32_t seed = 1; seed <= (g_test_slow() ? 30 : 1); seed++)
        g_assert_cmpuint(run_trial(scenario, seed), >, 100);
}

// An instruction hits the end of a shared line, and then misses the start of the next, which is not
// listed. That miss does not show that the core lacked the first line.
static void test_miss_of_next_line(void) {
    enum { LINE_BYTES = 64, START = 0x10000, SLACK_BYTES = LINE_BYTES - 8 };
    Batch *batch = pages_new(sizeof *batch);
    batch->shared_count = batch->miss_count = 1;
    batch->shared[0].access = access_make(START + 56, SLACK_BYTES, ACCESS_IS_DATA);
    batch->misses[0] = (Miss){.access = batch->shared[0].access, .flags = MISS_CACHE};
    g_assert_true(shared_access_has_miss(batch, batch->shared, LINE_BYTES));
    batch->misses[0].access = access_make(START + LINE_BYTES, SLACK_BYTES, ACCESS_IS_DATA);
    g_assert_false(shared_access_has_miss(batch, batch->shared, LINE_BYTES));
    pages_free(batch, sizeof *batch);
}

// ---- Side by side, against arithmetic

enum { LINE = 0x10000, WORD_SLACK = 64 - 8 };

static SharedAccess *add_access(OwnedBatch *owned, uint32_t cycle, uint64_t address,
                                uint64_t kind) {
    SharedAccess *shared = &owned->batch.shared[owned->batch.shared_count++];
    *shared = (SharedAccess){.access = access_make(address, WORD_SLACK, ACCESS_IS_DATA | kind),
                             .time = cycle * TICKS_PER_CYCLE};
    owned->timed.ticks = shared->time;
    return shared;
}

static void add_point(OwnedBatch *owned, uint32_t cycle, ThreadPoint point) {
    point.time = owned->timed.ticks = cycle * TICKS_PER_CYCLE;
    timed_batch_add_point(&owned->timed, point);
}

typedef struct {
    uint64_t stale, truly_shared, stall_cycles;
} Findings;

static Findings findings_of(const Process *process) {
    Findings sum = {0};
    for (guint i = 0; i < process->batches->len; i++) {
        const Batch *batch = &((const OwnedBatch *)process->batches->pdata[i])->batch;
        for (uint32_t k = 0; k < batch->shared_count; k++) {
            sum.stale += (batch->shared[k].flags & SHARED_IS_STALE) != 0;
            sum.truly_shared += (batch->shared[k].flags & SHARED_IS_TRUE) != 0;
            sum.stall_cycles += batch->shared[k].stall_cycles;
        }
    }
    return sum;
}

enum { ADDS = 4000 };

// Two cores make locked adds, of 18 cycles each, with 2 cycles between them.
static Findings race(uint64_t distance_bytes, uint32_t adds_in_batch) {
    Process *process =
        process_new("coherence.transfer=100,coherence.locked_hold=90,latency.locked=18");
    for (unsigned core = 0; core < 2; core++) {
        OwnedBatch *owned = NULL;
        for (uint32_t i = 0; i < ADDS; i++) {
            if (i % adds_in_batch == 0) owned = begin_batch(process, core);
            add_access(owned, 2 * (i % adds_in_batch + 1), LINE + core * distance_bytes,
                       ACCESS_IS_MODIFY)
                ->flags = SHARED_IS_LOCKED;
        }
    }
    interleave(process, is_absent);
    const Findings findings = findings_of(process);
    process_free(process);
    return findings;
}

// Adds start at 0, 20, ... 80 cycles into a hold of 90, so a turn has five. The core then waits for
// the other's turn and its own transfer: 2 * (100 + 90) cycles in all, less the 100 of its work.
static void test_contended_line(void) {
    enum { TURNS = 2 * ADDS / 5, STALL = 2 * (100 + 90) - 100 };
    const Findings same_word = race(0, ADDS), same_line = race(8, ADDS), apart = race(64, ADDS);
    g_assert_cmpfloat_with_epsilon((double)same_line.stale, TURNS, 3);
    g_assert_cmpfloat_with_epsilon((double)same_line.stall_cycles, TURNS * STALL, 3 * STALL);
    g_assert_cmpuint(same_line.truly_shared, ==, 0);
    g_assert_cmpuint(same_word.truly_shared, ==, same_line.stale);
    g_assert_cmpuint(apart.stale + apart.stall_cycles, ==, 0);
}

static void test_ends_of_batches_change_nothing(void) {
    const Findings whole = race(8, ADDS), in_parts = race(8, 37);
    g_assert_cmpuint(whole.stale, ==, in_parts.stale);
    g_assert_cmpuint(whole.stall_cycles, ==, in_parts.stall_cycles);
}

// Core 0 writes a flag at cycle 1,000, and data at 2,000 after its next point. It also wakes core 1
// at 3,000. That one waits from cycle 10, and then loads both. Returns how many of those were
// stale.
static uint64_t stale_after_wait(ThreadPoint wait) {
    Process *process = process_new(NULL);
    OwnedBatch *writer = begin_batch(process, 0), *waiter = begin_batch(process, 1);
    add_access(writer, 1000, LINE, ACCESS_IS_STORE);
    add_point(writer, 1500, (ThreadPoint){.kind = THREAD_PASSES, .number = 5});
    add_access(writer, 2000, LINE + 64, ACCESS_IS_STORE);
    add_point(writer, 3000, (ThreadPoint){.kind = THREAD_WAKES, .number = 7});
    add_point(waiter, 10, wait);
    add_access(waiter, 11, LINE, 0);
    add_access(waiter, 12, LINE + 64, 0);
    interleave(process, is_absent);
    const uint64_t stale = findings_of(process).stale;
    process_free(process);
    return stale;
}

static void test_waits(void) {
    const ThreadPoint none = {.kind = THREAD_PASSES, .number = 8};
    const ThreadPoint woken = {.kind = THREAD_WAITED, .number = 8, .after = 7};
    const ThreadPoint slept = {.kind = THREAD_WAITED, .number = 4, .after = 4};
    const ThreadPoint spun = {
        .kind = THREAD_SPUN, .number = 8, .line_count = 1, .lines = {LINE / 64}};
    const ThreadPoint spun_on_unknown = {.kind = THREAD_SPUN, .number = 8};
    g_assert_cmpuint(stale_after_wait(none), ==, 0);
    g_assert_cmpuint(stale_after_wait(woken), ==, 2);
    g_assert_cmpuint(stale_after_wait(slept), ==, 1);
    g_assert_cmpuint(stale_after_wait(spun), ==, 1);
    g_assert_cmpuint(stale_after_wait(spun_on_unknown), ==, 2);
}

// Two cores store to a line a thousand times each, side by side in simulated time.
static uint64_t stale_stores(uint64_t distance_bytes, bool follow_locks) {
    Process *process = process_new(NULL);
    for (unsigned core = 0; core < 2; core++) {
        OwnedBatch *owned = begin_batch(process, core);
        if (follow_locks)
            add_access(owned, 0, 2 * LINE + 64 * core, ACCESS_IS_MODIFY)->flags = SHARED_IS_LOCKED;
        for (uint32_t i = 1; i <= 1000; i++)
            add_access(owned, 10 * i, LINE + core * distance_bytes, ACCESS_IS_STORE);
    }
    interleave(process, is_absent);
    const uint64_t stale = findings_of(process).stale;
    process_free(process);
    return stale;
}

// A hold of 150 cycles has 12 stores, of 10 + 3 each. Data that a lock has handed over is never in
// use on both cores, but neighbouring data can be.
static void test_data_that_is_handed_over(void) {
    g_assert_cmpfloat_with_epsilon((double)stale_stores(0, false), 2000 / 12.0, 3);
    g_assert_cmpfloat_with_epsilon((double)stale_stores(8, true), 2000 / 12.0, 3);
    g_assert_cmpuint(stale_stores(0, true), <=, 3);
}

static void test_running_thread_is_waited_for(void) {
    Process *process = process_new(NULL);
    OwnedBatch *first = begin_batch(process, 0), *second = begin_batch(process, 1);
    first->timed.ticks = 100;
    second->timed.ticks = 200;
    interleave(process, is_present);
    g_assert_false(first->timed.is_done);
    begin_batch(process, 2)->timed.ticks = 300;
    interleave(process, is_present);
    g_assert_true(first->timed.is_done);
    g_assert_false(second->timed.is_done);
    process_free(process);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++) {
        g_autofree char *path = g_strconcat("/uncore/turns/", scenarios[i].name, NULL);
        g_test_add_data_func(path, &scenarios[i], test_turns);
    }
    g_test_add_func("/uncore/miss-of-next-line", test_miss_of_next_line);
    g_test_add_func("/uncore/contended-line", test_contended_line);
    g_test_add_func("/uncore/ends-of-batches", test_ends_of_batches_change_nothing);
    g_test_add_func("/uncore/waits", test_waits);
    g_test_add_func("/uncore/handed-over", test_data_that_is_handed_over);
    g_test_add_func("/uncore/running-thread", test_running_thread_is_waited_for);
    return g_test_run();
}
