#include "model/uncore/interleaver.h"

// A waker's point is remembered until this many later ones have been passed.
enum { PASSED_POINTS = 4096 };
// A large pool of idle threads must not slow every run down, so only this many are asked in each.
// One that has woken up is then noticed a few batches late.
enum { ABSENT_THREADS_ASKED = 16 };

struct Interleaver {
    Directory *directory;
    unsigned line_shift;
    uint32_t wake_ticks;
    uint64_t now;
    // Each thread that has started and not ended is in one of these. The last two have batches.
    GQueue awaited, absent;
    GPtrArray *running, *parked;    // in no order
    unsigned parked_on_lines;       // of the parked ones, those that wait for a write
    uint64_t passed[PASSED_POINTS]; // the highest number with these low bits
};

static void wait_in(GQueue *queue, InterleavedThread *thread) {
    if (thread->waits_in) g_queue_unlink(thread->waits_in, &thread->link);
    thread->waits_in = queue;
    thread->link.data = thread;
    if (queue) g_queue_push_tail_link(queue, &thread->link);
}

Interleaver *interleaver_new(const CpuModel *model, SharingMap *map, InterleavedThread *first) {
    Interleaver *interleaver = g_new0(Interleaver, 1);
    interleaver->directory = directory_new(model, map);
    interleaver->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    interleaver->wake_ticks = 2 * ticks_of_centicycles(model->kernel.mapping); // see kernel/costs.c
    interleaver->now = 1; // so that 0 can stand for no time
    interleaver->running = g_ptr_array_new();
    interleaver->parked = g_ptr_array_new();
    wait_in(&interleaver->awaited, first);
    return interleaver;
}

void interleaver_free(Interleaver *interleaver) {
    directory_free(interleaver->directory);
    g_ptr_array_unref(interleaver->running);
    g_ptr_array_unref(interleaver->parked);
    g_free(interleaver);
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
    directory_pass_point(interleaver->directory, thread->core, point);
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

// For a thread with a batch that has just started, or has been without one.
static void schedule(Interleaver *interleaver, InterleavedThread *thread) {
    wait_in(NULL, thread);
    thread->batch_start = MAX(thread->batch_start, interleaver->now);
    find_next_time(thread);
    g_ptr_array_add(interleaver->running, thread);
}

static void do_without(Interleaver *interleaver, InterleavedThread *thread,
                       ThreadIsAbsent *is_absent) {
    wait_in(is_absent(thread) ? &interleaver->absent : &interleaver->awaited, thread);
}

static void start_child(Interleaver *interleaver, const InterleavedThread *parent,
                        InterleavedThread *child, ThreadIsAbsent *is_absent) {
    child->last_number = parent->last_number;
    directory_end_epoch(interleaver->directory, child->core);
    if (child->batches.length)
        schedule(interleaver, child);
    else
        do_without(interleaver, child, is_absent);
}

static void end_batch(Interleaver *interleaver, InterleavedThread *thread,
                      ThreadIsAbsent *is_absent) {
    TimedBatch *timed = g_queue_pop_head_link(&thread->batches)->data;
    thread->batches_done++;
    thread->batch_start += timed->ticks;
    thread->next_shared = thread->next_point = 0;
    if (timed->ends_epoch) directory_end_epoch(interleaver->directory, thread->core);
    if (timed->child) start_child(interleaver, thread, timed->child, is_absent);
    if (thread->batches.length) {
        find_next_time(thread);
    } else {
        g_ptr_array_remove_fast(interleaver->running, thread);
        if (!timed->ends_thread) do_without(interleaver, thread, is_absent);
        if (!interleaver->awaited.length) unpark_overtaken(interleaver);
    }
    timed->is_done = true;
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

void interleaver_add(Interleaver *interleaver, InterleavedThread *thread, TimedBatch *timed) {
    timed->link = (GList){.data = timed};
    g_queue_push_tail_link(&thread->batches, &timed->link);
    if (thread->waits_in) schedule(interleaver, thread);
}

void interleaver_run(Interleaver *interleaver, ThreadIsAbsent *is_absent) {
    for (guint left = interleaver->awaited.length; left--;)
        do_without(interleaver, interleaver->awaited.head->data, is_absent);
    for (guint left = MIN(interleaver->absent.length, ABSENT_THREADS_ASKED); left--;)
        do_without(interleaver, interleaver->absent.head->data, is_absent);
    if (!interleaver->awaited.length) unpark_overtaken(interleaver);
    for (InterleavedThread *thread;
         !interleaver->awaited.length && (thread = earliest_running(interleaver));) {
        g_assert(thread->next_time >= interleaver->now);
        interleaver->now = thread->next_time;
        const ThreadPoint *point = next_point(thread);
        SharedAccess *shared = next_access(thread);
        if (point)
            take_point(interleaver, thread, point);
        else if (shared)
            take_access(interleaver, thread, shared);
        else
            end_batch(interleaver, thread, is_absent);
    }
}
