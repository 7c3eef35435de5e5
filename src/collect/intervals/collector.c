// The observer behind `stat -I`: it passes the engine's running totals on to an IntervalWatcher. In
// a run that counts only within some regions or functions, it adds up its own in their place.
#include "collect/common/collector.h"
#include "collect/regions/span_counter.h"

typedef struct {
    SimObserver observer;
    IntervalWatcher watcher;
    bool is_restricted;
    GMutex lock; // for `counted`
    SimCounts counted;
} Intervals;

typedef struct {
    Intervals *intervals;
    SpanCounter *counter;
} IntervalsThread;

static void *on_thread_begin(void *self, const SimThread *thread, G_GNUC_UNUSED void *inheritance) {
    IntervalsThread state = {self, span_counter_new(thread, (SpanDetail){.is_restricted = true})};
    return g_memdup2(&state, sizeof state);
}

static void on_batch(void *state, SimBatch *batch) {
    if (batch->is_excluded) return;
    const IntervalsThread *thread = state;
    Span span = {0};
    span_open(thread->counter, &span);
    span_counter_batch(thread->counter, batch);
    span_close(thread->counter, &span);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->intervals->lock);
    sim_counts_add(&thread->intervals->counted, &span.costs.thread.counts);
}

static void on_thread_end(void *state) {
    g_autofree IntervalsThread *thread = state;
    span_counter_free(thread->counter);
}

static void on_tick(void *self, const SimProgress *progress) {
    Intervals *intervals = self;
    SimProgress so_far = *progress;
    g_mutex_lock(&intervals->lock);
    if (intervals->is_restricted) so_far.counts = intervals->counted;
    g_mutex_unlock(&intervals->lock);
    intervals->watcher.take(&so_far, intervals->watcher.data);
}

static const SimObserver *start(Collection *collection) {
    if (!collection->intervals.length_ms) return NULL;
    Intervals *intervals = g_new0(Intervals, 1);
    intervals->watcher = collection->intervals;
    intervals->is_restricted = collection->regions || collection->functions;
    g_mutex_init(&intervals->lock);
    SimObserver *observer = &intervals->observer;
    *observer = (SimObserver){intervals, .tick = on_tick, .tick_ms = intervals->watcher.length_ms};
    if (!intervals->is_restricted) return observer;
    observer->needs = (ObserverNeeds){.blocks = true, .all_memory_events = true};
    observer->thread_begin = on_thread_begin;
    observer->batch = on_batch;
    observer->thread_end = on_thread_end;
    return observer;
}

static bool finish(void *self, SimResult *result, G_GNUC_UNUSED GError **error) {
    const Intervals *intervals = self;
    SimProgress all = {(uint64_t)(result->elapsed_s * 1e9), result->counts, result->thread_count,
                       result->process_count, !result->coverage.openings};
    intervals->watcher.take(&all, intervals->watcher.data);
    return true;
}

static void free_intervals(void *self) {
    g_autofree Intervals *intervals = self;
    g_mutex_clear(&intervals->lock);
}

const Collector intervals_collector = {start, finish, free_intervals};
