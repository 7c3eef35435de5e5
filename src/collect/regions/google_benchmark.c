// The host's half of the tool for Google Benchmark. It adds up each benchmark's rounds over all
// threads, and makes a region of each benchmark, whose entries are iterations.
#include "collect/attribution/thread_store.h"
#include "collect/regions/regions.h"
#include "collect/regions/span_counter.h"
#include "recorder/tools/google_benchmark/protocol.h"

// A round is so short that a sample of it would be off by several percent. So the pipeline times
// all of it, up to this many instructions, which only a very long iteration or an extended round
// has.
enum { MOST_TIMED = 1 << 25 };

typedef struct {
    ThreadCosts costs;
    uint64_t iterations; // 0 if its loop did not finish
} CountedRound;

typedef struct {
    char *name, *skip_reason, *error; // each NULL until it is known
    CountedRound rounds[ROUND_KIND_COUNT];
} HarnessBenchmark;

typedef struct {
    SimObserver observer;
    Collection *collection;
    GPtrArray *found;     // ProgramRegion
    GMutex lock;          // for the rest
    GPtrArray *by_number; // HarnessBenchmark, or NULL
    bool has_too_many;
} Harness;

typedef struct {
    Harness *harness;
    SpanCounter *counter;
    Span span;
    uint32_t benchmark; // with `round`, what the span's costs belong to; 0 for nothing
    uint16_t round;
} TimedThread;

static void benchmark_free(void *data) {
    g_autofree HarnessBenchmark *benchmark = data;
    if (!benchmark) return;
    for (RoundKind kind = 0; kind < ROUND_KIND_COUNT; kind++)
        thread_costs_clear(&benchmark->rounds[kind].costs);
    g_free(benchmark->name);
    g_free(benchmark->skip_reason);
    g_free(benchmark->error);
}

// The caller holds the lock. A helper's messages may come before those that name the benchmark.
static HarnessBenchmark *benchmark_numbered(Harness *harness, uint32_t number) {
    GPtrArray *all = harness->by_number;
    if (number >= all->len) g_ptr_array_set_size(all, (gint)number + 1);
    if (!all->pdata[number]) all->pdata[number] = g_new0(HarnessBenchmark, 1);
    return all->pdata[number];
}

static void take_text(HarnessBenchmark *benchmark, const HarnessTextMessage *said) {
    char **text = said->head.kind == HARNESS_BENCHMARK_NAMED     ? &benchmark->name
                  : said->head.kind == HARNESS_BENCHMARK_SKIPPED ? &benchmark->skip_reason
                                                                 : &benchmark->error;
    if (!*text) *text = g_strndup(said->text, sizeof said->text);
}

static MessageFate receive(void *self, SimMessage *message, const SimSender *sender) {
    Harness *harness = self;
    const HarnessMessage *said = (const HarnessMessage *)message->payload;
    if (message->size_bytes < sizeof *said || said->kind >= HARNESS_MESSAGE_KIND_COUNT ||
        said->round >= ROUND_KIND_COUNT)
        return MESSAGE_IS_DAMAGED;
    bool has_text = said->kind >= HARNESS_BENCHMARK_NAMED;
    if (has_text && message->size_bytes != sizeof(HarnessTextMessage)) return MESSAGE_IS_DAMAGED;
    *sender->starts_afresh = said->kind == HARNESS_STARTS_AFRESH;
    if (said->kind == HARNESS_TIMING_BEGINS) *sender->instructions_to_time = MOST_TIMED;
    if (said->kind >= HARNESS_LOOP_FINISHED) *sender->instructions_to_time = 0;
    bool is_past_limit = said->benchmark > REGIONS_MAX_NAMES;
    if (said->kind <= HARNESS_TIMING_ENDS)
        return is_past_limit ? MESSAGE_IS_DONE : MESSAGE_ENDS_BATCH;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&harness->lock);
    harness->has_too_many |= is_past_limit;
    if (is_past_limit) return MESSAGE_IS_DONE;
    HarnessBenchmark *benchmark = benchmark_numbered(harness, said->benchmark);
    if (has_text)
        take_text(benchmark, (const HarnessTextMessage *)said);
    else
        benchmark->rounds[said->round].iterations += said->iterations;
    return MESSAGE_IS_DONE;
}

static void *on_thread_begin(void *self, const SimThread *identity,
                             G_GNUC_UNUSED void *inheritance) {
    TimedThread *thread = g_new0(TimedThread, 1);
    thread->harness = self;
    thread->counter = span_counter_new(identity, span_detail_of_parts(thread->harness->collection));
    return thread;
}

static void hand_in_costs(TimedThread *thread) {
    if (!thread->benchmark) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->harness->lock);
    HarnessBenchmark *benchmark = benchmark_numbered(thread->harness, thread->benchmark);
    span_move_costs(&thread->span, &benchmark->rounds[thread->round].costs);
}

// A loop may pause in every iteration, so the costs stay with the thread until the round changes.
static void on_message(void *state, const SimMessage *message) {
    TimedThread *thread = state;
    const HarnessMessage *said = (const HarnessMessage *)message->payload;
    if (thread->span.depth) span_close(thread->counter, &thread->span);
    if (said->kind != HARNESS_TIMING_BEGINS || !said->benchmark) return;
    if (said->benchmark != thread->benchmark || said->round != thread->round) hand_in_costs(thread);
    thread->benchmark = said->benchmark;
    thread->round = said->round;
    span_open(thread->counter, &thread->span);
}

static void on_batch(void *state, SimBatch *batch) {
    span_counter_batch(((TimedThread *)state)->counter, batch);
}

static void on_thread_end(void *state) {
    g_autofree TimedThread *thread = state;
    span_counter_free(thread->counter);
    hand_in_costs(thread);
}

static uint64_t less(uint64_t count, uint64_t other) {
    return count - MIN(count, other);
}

static KeyCounts table_less(const KeyCounts *table, const KeyCounts *other) {
    KeyCounts rest = {0};
    KEY_COUNTS_FOREACH(entry, table)
    key_counts_add(&rest, entry->key, less(entry->count, key_counts_get(other, entry->key)));
    return rest;
}

// A miss that only the shorter round has, by chance, must not make a count negative.
static void set_difference(ProgramRegion *region, const CountedRound *longer,
                           const CountedRound *shorter) {
    const ThreadCosts *more = &longer->costs, *fewer = &shorter->costs;
    region->entries = region->outer_entries = longer->iterations - shorter->iterations;
    region->costs.runs = table_less(&more->runs, &fewer->runs);
    region->costs.work = table_less(&more->work, &fewer->work);
    region->costs.events = table_less(&more->events, &fewer->events);
    for (int event = 0; event < SIM_PRIMARY_COUNT; event++)
        region->costs.thread.counts.of[event] =
            less(more->thread.counts.of[event], fewer->thread.counts.of[event]);
}

static uint64_t instructions_of(const CountedRound *round) {
    return round->costs.thread.counts.of[SIM_INSTRUCTIONS];
}

// The best round below this kind whose loop finished, or NULL.
static const CountedRound *round_before(const HarnessBenchmark *benchmark, RoundKind kind) {
    while (--kind >= ROUND_FIRST)
        if (benchmark->rounds[kind].iterations) return &benchmark->rounds[kind];
    return NULL;
}

// The best round counts alone if it is not a long or extended one, or if it did not do more than
// the short one, as when the benchmark's work is random.
static void set_costs(ProgramRegion *region, const HarnessBenchmark *benchmark) {
    static const CountedRound nothing;
    const CountedRound *best = round_before(benchmark, ROUND_KIND_COUNT);
    const CountedRound *shorter = round_before(benchmark, ROUND_LONG);
    if (!best) {
        region->failure = g_strdup("did not take this benchmark's loop to its end");
        return;
    }
    bool has_difference = best >= &benchmark->rounds[ROUND_LONG] && shorter &&
                          best->iterations > shorter->iterations &&
                          instructions_of(best) >= instructions_of(shorter);
    set_difference(region, best, has_difference ? shorter : &nothing);
}

static bool finish(void *self, SimResult *result, G_GNUC_UNUSED GError **error) {
    Harness *harness = self;
    for (guint number = 1; number < harness->by_number->len; number++) {
        const HarnessBenchmark *benchmark = harness->by_number->pdata[number];
        if (!benchmark || !benchmark->name) continue;
        ProgramRegion *region = g_new0(ProgramRegion, 1);
        region->name = g_strdup(benchmark->name);
        g_ptr_array_add(harness->found, region);
        if (benchmark->error)
            region->failure = g_strconcat("reported an error: ", benchmark->error, NULL);
        else if (benchmark->skip_reason)
            warnings_add(&result->warnings, "the benchmark '%s' skipped itself: %s",
                         benchmark->name, benchmark->skip_reason);
        else
            set_costs(region, benchmark);
    }
    harness->collection->found.benchmarks = harness->found;
    harness->collection->found.has_too_many_parts |= harness->has_too_many;
    return true;
}

static const SimObserver *start(Collection *collection) {
    if (!collection->wants_parts) return NULL;
    g_assert(collection->deterministic);
    Harness *harness = g_new0(Harness, 1);
    g_mutex_init(&harness->lock);
    harness->collection = collection;
    harness->found = g_ptr_array_new_with_free_func(program_region_free);
    harness->by_number = g_ptr_array_new_with_free_func(benchmark_free);
    harness->observer = (SimObserver){
        .self = harness,
        .tool.name = GOOGLE_BENCHMARK_TOOL_NAME,
        .receive = receive,
        .thread_begin = on_thread_begin,
        .batch = span_detail_needs_batches(span_detail_of_parts(collection)) ? on_batch : NULL,
        .message = on_message,
        .thread_end = on_thread_end,
    };
    return &harness->observer;
}

static void free_harness(void *self) {
    g_autofree Harness *harness = self;
    g_mutex_clear(&harness->lock);
    g_ptr_array_unref(harness->found);
    g_ptr_array_unref(harness->by_number);
}

const Collector google_benchmark_collector = {start, finish, free_harness};
