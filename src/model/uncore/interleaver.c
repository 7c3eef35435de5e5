#include "model/uncore/interleaver.h"

// A waker's point is remembered until this many later ones have been passed.
enum { PASSED_POINTS = 4096 };

struct Interleaver {
    Directory *directory;
    unsigned line_shift;
    uint32_t wake_ticks;
    uint64_t now;
    GQueue threads;                 // all that have started, and not ended
    GPtrArray *running, *parked;    // those of them that have a batch, in no order
    unsigned parked_on_lines;       // of the parked ones, those that wait for a write
    uint64_t passed[PASSED_POINTS]; // the highest number with these low bits
};

static void start_thread(Interleaver *interleaver, InterleavedThread *thread) {
    thread->link = (GList){.data = thread};
    g_queue_push_tail_link(&interleaver->threads, &thread->link);
    directory_end_epoch(interleaver->directory, thread->core);
}

Interleaver *interleaver_new(const CpuModel *model, SharingMap *map, InterleavedThread *first) {
    Interleaver *interleaver = g_new0(Interleaver, 1);
    interleaver->directory = directory_new(model, map);
    interleaver->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    interleaver->wake_ticks = 2 * ticks_of_centicycles(model->kernel.mapping); // see kernel/costs.c
    interleaver->now = 1; // so that 0 can stand for no time
    interleaver->running = g_ptr_array_new();
    interleaver->parked = g_ptr_array_new();
    start_thread(interleaver, first);
    return interleaver;
}

void interleaver_free(Interleaver *interleaver) {
    directory_free(interleaver->directory);
    g_ptr_array_unref(interleaver->running);
    g_ptr_array_unref(interleaver->parked);
    g_free(interleaver);
}

void interleaver_add(InterleavedThread *thread, TimedBatch *timed) {
    timed->link = (GList){.data = timed};
    g_queue_push_tail_link(&thread->batches, &timed->link);
}

// ---- What a thread does next. These are for one that has a batch

static TimedBatch *batch_of(const InterleavedThread *thread) {
    return thread->batches.head->data;
}

// NULL unless a point comes before the thread's next access.
static const ThreadPoint *next_point(const InterleavedThread *thread) {
    const GArray *points = batch_of(thread)->points;
    if (!points || thread->next_point == points->len) return NULL;
    const ThreadPoint *point = &g_array_index(points, ThreadPoint, thread->next_point);
    return point->shared_before == thread->next_shared ? point : NULL;
}

static SharedAccess *next_access(const InterleavedThread *thread) {
    Batch *batch = batch_of(thread)->batch;
    return thread->next_shared < batch->shared_count ? &batch->shared[thread->next_shared] : NULL;
}

static void find_next_time(InterleavedThread *thread) {
    const ThreadPoint *point = next_point(thread);
    const SharedAccess *shared = next_access(thread);
    const uint32_t offset = point ? point->time : shared ? shared->time : batch_of(thread)->ticks;
    thread->next_time = MAX(thread->batch_start + offset, thread->reserved_at);
}

// The access after the next one, which may be in a later batch of the same epoch; or NULL.
static const SharedAccess *following_access(const InterleavedThread *thread) {
    uint32_t index = thread->next_shared + 1;
    for (const GList *link = thread->batches.head; link; link = link->next, index = 0) {
        const TimedBatch *timed = link->data;
        if (index < timed->batch->shared_count) return &timed->batch->shared[index];
        if (timed->ends_epoch) break;
    }
    return NULL;
}

static uint64_t line_of(const Interleaver *interleaver, const SharedAccess *shared) {
    return access_address(shared->access) >> interleaver->line_shift;
}

static bool is_write(const SharedAccess *shared) {
    return shared->access & (ACCESS_IS_STORE | ACCESS_IS_MODIFY);
}

// ---- Parking

static bool awaits_line(const ThreadPoint *point, uint64_t line) {
    for (uint32_t i = 0; i < point->line_count; i++)
        if (point->lines[i] == line) return true;
    return false;
}

// A thread that the host has simulated late finds the write there at its first look.
static bool wait_is_over(const Interleaver *interleaver, const InterleavedThread *thread,
                         const ThreadPoint *point) {
    if (point->kind == THREAD_WAITED)
        return interleaver->passed[point->after % PASSED_POINTS] >= point->after;
    if (point->kind != THREAD_SPUN) return true;
    for (uint32_t i = 0; i < point->line_count; i++)
        if (directory_is_stale(interleaver->directory, thread->core, point->lines[i])) return true;
    return thread->fresh_line && awaits_line(point, thread->fresh_line - 1);
}

static void pass_point(Interleaver *interleaver, InterleavedThread *thread) {
    const ThreadPoint *point = next_point(thread);
    uint64_t *passed = &interleaver->passed[point->number % PASSED_POINTS];
    *passed = MAX(*passed, point->number);
    thread->last_number = point->number;
    thread->batch_start = interleaver->now - point->time;
    if (point->kind == THREAD_WAKES) thread->batch_start += interleaver->wake_ticks;
    if (point->kind != THREAD_PASSES) thread->fresh_line = 0;
    thread->next_point++;
    find_next_time(thread);
}

static void unpark(Interleaver *interleaver, guint index) {
    InterleavedThread *thread = g_ptr_array_remove_index_fast(interleaver->parked, index);
    g_ptr_array_add(interleaver->running, thread);
    interleaver->parked_on_lines -= next_point(thread)->line_count != 0;
    pass_point(interleaver, thread);
}

// A thread that goes on passes a point, for which another may be waiting in turn.
static void unpark_waiters(Interleaver *interleaver) {
    for (guint i = interleaver->parked->len; i--;) {
        const InterleavedThread *thread = interleaver->parked->pdata[i];
        if (!wait_is_over(interleaver, thread, next_point(thread))) continue;
        unpark(interleaver, i);
        i = interleaver->parked->len;
    }
}

// Lets the thread with the earliest point go on, if all the running ones are past that.
static void unpark_overtaken(Interleaver *interleaver) {
    const GPtrArray *parked = interleaver->parked, *running = interleaver->running;
    if (!parked->len) return;
    guint earliest = 0;
    for (guint i = 1; i < parked->len; i++)
        if (next_point(parked->pdata[i])->number < next_point(parked->pdata[earliest])->number)
            earliest = i;
    const uint64_t number = next_point(parked->pdata[earliest])->number;
    for (guint i = 0; i < running->len; i++)
        if (((const InterleavedThread *)running->pdata[i])->last_number < number) return;
    unpark(interleaver, earliest);
    unpark_waiters(interleaver);
}

// ---- Steps

static void take_point(Interleaver *interleaver, InterleavedThread *thread,
                       const ThreadPoint *point) {
    if (point->kind != THREAD_PASSES) directory_end_epoch(interleaver->directory, thread->core);
    for (uint32_t i = 0; i < point->line_count; i++)
        directory_watch(interleaver->directory, point->lines[i]);
    if (wait_is_over(interleaver, thread, point)) {
        pass_point(interleaver, thread);
        unpark_waiters(interleaver);
    } else {
        g_ptr_array_remove_fast(interleaver->running, thread);
        g_ptr_array_add(interleaver->parked, thread);
        interleaver->parked_on_lines += point->line_count != 0;
    }
    unpark_overtaken(interleaver);
}

static void take_access(Interleaver *interleaver, InterleavedThread *thread, SharedAccess *shared) {
    enum { LOOK_AHEAD = 8 };
    if (thread->next_shared + LOOK_AHEAD < batch_of(thread)->batch->shared_count)
        directory_prefetch(interleaver->directory, shared[LOOK_AHEAD].access);
    const uint64_t line = line_of(interleaver, shared);
    const SharedAccess *following = is_write(shared) ? NULL : following_access(thread);
    const LineRequest request = {
        .shared = shared,
        .core = thread->core,
        .leads_to_write =
            following && is_write(following) && line_of(interleaver, following) == line,
        .issued = thread->batch_start + shared->time,
    };
    if (!thread->reserved_at)
        thread->reserved_at = directory_reserve(interleaver->directory, &request);
    if (thread->reserved_at <= interleaver->now) {
        thread->batch_start =
            directory_take(interleaver->directory, &request, thread->reserved_at) - shared->time;
        thread->reserved_at = 0;
        thread->next_shared++;
        if (is_write(shared)) {
            thread->fresh_line = 0;
            if (interleaver->parked_on_lines) unpark_waiters(interleaver);
        } else if (shared->flags & SHARED_IS_STALE) {
            thread->fresh_line = line + 1;
        }
    }
    find_next_time(thread);
}

// For a thread that has just started, or has been absent. Returns false if it must be waited for.
static bool schedule(Interleaver *interleaver, InterleavedThread *thread,
                     ThreadIsAbsent *is_absent) {
    if (thread->is_scheduled) return true;
    if (!thread->batches.length) return is_absent(thread);
    thread->is_scheduled = true;
    thread->batch_start = MAX(thread->batch_start, interleaver->now);
    find_next_time(thread);
    g_ptr_array_add(interleaver->running, thread);
    return true;
}

// Returns false if a thread must now be waited for.
static bool end_batch(Interleaver *interleaver, InterleavedThread *thread,
                      ThreadIsAbsent *is_absent) {
    TimedBatch *timed = g_queue_pop_head_link(&thread->batches)->data;
    bool goes_on = true;
    thread->batches_done++;
    thread->batch_start += timed->ticks;
    thread->next_shared = thread->next_point = 0;
    if (timed->ends_epoch) directory_end_epoch(interleaver->directory, thread->core);
    if (timed->child) {
        timed->child->last_number = thread->last_number;
        start_thread(interleaver, timed->child);
        goes_on = schedule(interleaver, timed->child, is_absent);
    }
    if (thread->batches.length) {
        find_next_time(thread);
    } else {
        thread->is_scheduled = false;
        g_ptr_array_remove_fast(interleaver->running, thread);
        if (timed->ends_thread)
            g_queue_unlink(&interleaver->threads, &thread->link);
        else
            goes_on &= is_absent(thread);
        if (goes_on) unpark_overtaken(interleaver);
    }
    timed->is_done = true;
    return goes_on;
}

static InterleavedThread *earliest_running(const Interleaver *interleaver) {
    InterleavedThread *earliest = NULL;
    for (guint i = 0; i < interleaver->running->len; i++) {
        InterleavedThread *thread = interleaver->running->pdata[i];
        if (!earliest || thread->next_time < earliest->next_time ||
            (thread->next_time == earliest->next_time && thread->core < earliest->core))
            earliest = thread;
    }
    return earliest;
}

void interleaver_run(Interleaver *interleaver, ThreadIsAbsent *is_absent) {
    bool goes_on = true;
    for (GList *link = interleaver->threads.head; link; link = link->next)
        goes_on &= schedule(interleaver, link->data, is_absent);
    if (goes_on) unpark_overtaken(interleaver);
    for (InterleavedThread *thread; goes_on && (thread = earliest_running(interleaver));) {
        g_assert(thread->next_time >= interleaver->now);
        interleaver->now = thread->next_time;
        const ThreadPoint *point = next_point(thread);
        SharedAccess *shared = next_access(thread);
        if (point)
            take_point(interleaver, thread, point);
        else if (shared)
            take_access(interleaver, thread, shared);
        else
            goes_on = end_batch(interleaver, thread, is_absent);
    }
}
