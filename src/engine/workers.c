// Host threads, started as they are needed, up to one for each processor. Any of them runs any
// stage of any reader (front half, back half, delivery), but each stage is run by one at a time.
// Whoever delivers also runs the back half, unless another worker has run it ahead.
//
// Workers and the program's threads take turns, so that no more run than there are processors: a
// thread whose ring is full hands its processor to a worker, which hands it back when the ring is
// nearly empty. Left to itself, the kernel keeps two on one processor while another idles.
#include "engine/run.h"

#include "base/pages.h"

#include <sched.h>

enum {
    // A back half is worth waking another worker for once this many parcels wait for it.
    WAKE_PARCELS = 4,
    MAX_PARCELS = 32,
    // With an observer, workers change stages in long turns, since each stage's tables must follow.
    FULL_LEAD = 20,
    OBSERVED_ROOM = 12,
    MAX_WORKERS = 64,
    // With more threads than this, finding those that run would cost more than turns gain.
    MAX_READERS_FOR_TURNS = 64,
};

static void *work(void *data);

// The static functions are called under the lock.
static bool takes_turns(const Run *run) {
    return run->readers.length <= MAX_READERS_FOR_TURNS && !run->ending &&
           optimisation_on(run->settings.disabled, OPTIMISATION_TURNS);
}

static WriterState writer_state(const Reader *reader) {
    return reader->front_done || reader->process->ended ? WRITER_AWAY
                                                        : ring_writer_state(&reader->ring);
}

static _Thread_local unsigned own_processor;

static void note_processor(Run *run, bool was_busy, bool is_busy) {
    run->busy_workers_on[own_processor] -= was_busy;
    own_processor = (unsigned)sched_getcpu() % PROCESSOR_SLOTS;
    run->busy_workers_on[own_processor] += is_busy;
}

static Seat seat_for(const Run *run, const Reader *reader) {
    return takes_turns(run) ? seat_of_front(run, reader, own_processor) : SEAT_ANY;
}

typedef struct {
    bool wants_help, makes_way;
    const Reader *waiting; // a sleeping thread with room, that last ran on this processor
} Turn;

// Also wakes the threads that have room, and a processor with no worker on it.
static Turn take_turn(Run *run) {
    if (!takes_turns(run)) return (Turn){.wants_help = true};
    note_processor(run, true, true);
    unsigned busy = run->workers->len - run->idle_workers, running = 0;
    Turn turn = {0};
    for (GList *link = run->readers.head; link; link = link->next) {
        const Reader *reader = link->data;
        WriterState state = writer_state(reader);
        running += state == WRITER_RUNS;
        if (state < WRITER_HAS_ROOM) continue;
        unsigned processor = seat_processor(reader);
        bool is_free = !run->busy_workers_on[processor], is_needed = state == WRITER_IS_NEEDED;
        if (seat_for(run, reader) == SEAT_ANY ? is_free || (busy == 1 && is_needed)
                                              : is_free && is_needed) {
            ring_wake_writer(&reader->ring);
            running++;
        } else if (processor == own_processor) {
            turn.waiting = reader;
            turn.makes_way |= is_needed;
        }
    }
    turn.wants_help = busy + running < run->max_workers;
    turn.makes_way |= busy > 1 && busy + running > run->max_workers;
    return turn;
}

static void wake_if_no_turns(const Run *run, const Reader *reader) {
    if (!takes_turns(run) && writer_state(reader) == WRITER_IS_NEEDED)
        ring_wake_writer(&reader->ring);
}

static void call_for_help(Run *run) {
    if (run->idle_workers)
        arena_ring_doorbell(run->arena, 1);
    else if (run->workers->len < run->max_workers)
        g_ptr_array_add(run->workers, g_thread_new("misscope-model", work, run));
}

void workers_add_reader(Run *run, Reader *reader) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    reader->thread.order = run->readers_made++;
    g_queue_push_tail_link(&run->readers, &reader->link);
}

// Takes the cache lines that the batch last used back from the processor that read them. With one
// store to a line many are on their way at once, where the front half would wait for each in turn.
static void claim_lines(volatile Batch *batch) {
    enum { LINE_BYTES = 64 };
    const size_t block_count = batch->block_count, miss_count = batch->miss_count;
    for (size_t i = 0; i < block_count; i += LINE_BYTES / sizeof(uint32_t)) batch->blocks[i] = 0;
    for (size_t i = 0; i < miss_count; i += LINE_BYTES / sizeof(Miss)) batch->misses[i].flags = 0;
}

Parcel *workers_new_parcel(Run *run) {
    g_mutex_lock(&run->lock);
    Parcel *parcel = run->free_parcels;
    if (parcel) {
        run->free_parcels = parcel->next;
        run->free_parcel_count--;
    }
    g_mutex_unlock(&run->lock);
    if (!parcel) parcel = pages_new(sizeof *parcel);
    parcel->next = NULL;
    if (run->max_workers > 1 &&
        optimisation_on(run->settings.disabled, OPTIMISATION_CLAIMED_PARCELS))
        claim_lines(&parcel->batch);
    batch_clear(&parcel->batch);
    return parcel;
}

// A burst of threads must not leave its backlog's memory behind.
static void recycle_parcel(Run *run, Parcel *parcel) {
    if (run->free_parcel_count >= 2 * MAX_PARCELS * run->max_workers) {
        pages_free(parcel, sizeof *parcel);
        return;
    }
    parcel->next = run->free_parcels;
    run->free_parcels = parcel;
    run->free_parcel_count++;
}

// A lone worker finishes each parcel while it is still in the processor's cache.
static unsigned parcel_limit(const Run *run) {
    return run->max_workers > 1 && optimisation_on(run->settings.disabled, OPTIMISATION_PIPELINE)
               ? MAX_PARCELS
               : 1;
}

bool workers_send_parcel(Run *run, Reader *reader) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    *(reader->parcel_count ? &reader->last_parcel->next : &reader->first_parcel) = reader->filling;
    reader->last_parcel = reader->filling;
    if (!reader->back_parcel) reader->back_parcel = reader->filling;
    reader->filling = NULL;
    wake_if_no_turns(run, reader);
    Turn turn = take_turn(run);
    if (++reader->parcel_count >= WAKE_PARCELS && !reader->delivery_busy && turn.wants_help)
        call_for_help(run);
    return reader->parcel_count < parcel_limit(run) && !turn.makes_way;
}

typedef enum { STAGE_FRONT, STAGE_BACK, STAGE_DELIVERY } Stage;

typedef struct {
    Reader *reader;
    Stage stage;
} Task;

static bool wants_lead(const Run *run, const Reader *reader, unsigned lead) {
    return run->readers.length == 1 && reader->parcel_count > MAX_PARCELS / 2 &&
           reader->lead < lead;
}

static bool can_deliver(const Reader *reader) {
    return reader->parcel_count &&
           !(reader->back_busy && reader->back_parcel == reader->first_parcel);
}

// An observer is slow enough for this to pay. With a lead, a worker that finds the back half taken
// can deliver, where it would else have to wait.
static bool can_run_ahead(const Run *run, const Reader *reader) {
    return run->core_settings.wants_batch_results && !reader->back_busy && reader->back_parcel &&
           (reader->delivery_busy || wants_lead(run, reader, FULL_LEAD));
}

static bool front_is_ready(const Run *run, const Reader *reader) {
    return !reader->front_busy && !reader->front_done && reader->parcel_count < parcel_limit(run) &&
           reader_is_ready(run, reader);
}

// Whether this worker is the one to run a front half that is ready.
static bool takes_front(Run *run, const Reader *reader, bool back_ready) {
    Seat seat = seat_for(run, reader);
    // With no parcel left, waiting for the seat would leave this processor idle.
    if (seat == SEAT_LATER) return !reader->parcel_count;
    if (seat != SEAT_THERE) return true;
    if (run->busy_workers_on[seat_processor(reader)]) return false;
    if (!back_ready || run->busy_workers_on[own_processor] > 1) return true;
    call_for_help(run);
    return false;
}

// The first reader with work, which then goes to the end of the queue so that all get their turn.
// Its front half comes first, since the program may be waiting for that.
static Task find_task(Run *run, bool wants_help) {
    Task task = {0};
    for (GList *link = run->readers.head; link; link = link->next) {
        Reader *reader = link->data;
        wake_if_no_turns(run, reader);
        bool runs_ahead = can_run_ahead(run, reader);
        bool back_ready = runs_ahead || (can_deliver(reader) && !reader->delivery_busy);
        bool front_ready = front_is_ready(run, reader) && takes_front(run, reader, back_ready);
        if (!front_ready && !back_ready) continue;
        if (task.reader) {
            call_for_help(run);
            break;
        }
        // With many busy threads there is no worker to spare for a backlog.
        bool has_backlog = back_ready && reader->parcel_count >= WAKE_PARCELS;
        task = (Task){reader, runs_ahead ? STAGE_BACK : STAGE_DELIVERY};
        if (front_ready && !(has_backlog && run->readers.length > 1)) task.stage = STAGE_FRONT;
        if (!wants_help || (!run->idle_workers && run->workers->len == run->max_workers)) break;
        if (front_ready && has_backlog) call_for_help(run);
    }
    if (task.reader) {
        g_queue_unlink(&run->readers, &task.reader->link);
        g_queue_push_tail_link(&run->readers, &task.reader->link);
    }
    return task;
}

static void run_front(Run *run, Reader *reader) {
    bool moves = seat_for(run, reader) == SEAT_THERE;
    reader->front_busy = true;
    g_mutex_unlock(&run->lock);
    if (moves) seat_move(seat_processor(reader));
    int64_t began_us = g_get_monotonic_time();
    FrontOutcome outcome = reader_run_front(run, reader);
    g_mutex_lock(&run->lock);
    seat_note_time(reader, g_get_monotonic_time() - began_us, 0);
    reader->front_busy = false;
    reader->front_done = outcome != FRONT_GOES_ON;
    if (outcome == FRONT_ENDED_AND_SLOT_FREE) ring_release(&reader->ring, run->arena);
}

static void run_back(Run *run, Reader *reader, Scratch *scratch, bool is_ahead) {
    Parcel *parcel = reader->back_parcel;
    reader->back_busy = true;
    g_mutex_unlock(&run->lock);
    reader_run_back(run, reader, scratch, parcel, is_ahead);
    g_mutex_lock(&run->lock);
    reader->back_busy = false;
    reader->back_parcel = parcel->next;
    reader->lead++;
}

static void run_delivery(Run *run, Reader *reader, Scratch *scratch) {
    reader->delivery_busy = true;
    for (bool goes_on = true; goes_on && can_deliver(reader);) {
        Parcel *parcel = reader->first_parcel;
        int64_t began_us = g_get_monotonic_time();
        if (parcel == reader->back_parcel) run_back(run, reader, scratch, false);
        if (can_run_ahead(run, reader) && reader->parcel_count >= WAKE_PARCELS &&
            take_turn(run).wants_help)
            call_for_help(run);
        g_mutex_unlock(&run->lock);
        reader_deliver(run, reader, parcel);
        g_mutex_lock(&run->lock);
        seat_note_time(reader, 0, g_get_monotonic_time() - began_us);
        reader->first_parcel = parcel->next;
        recycle_parcel(run, parcel);
        reader->parcel_count--;
        reader->lead--;
        Turn turn = take_turn(run);
        goes_on = !turn.makes_way &&
                  !(can_run_ahead(run, reader) && wants_lead(run, reader, FULL_LEAD / 2));
        // The front half may have stopped at a full queue.
        unsigned room = run->core_settings.wants_batch_results ? OBSERVED_ROOM : WAKE_PARCELS;
        if (reader->parcel_count > MAX_PARCELS - room || !front_is_ready(run, reader)) continue;
        Seat seat = seat_for(run, reader);
        if (seat != SEAT_HERE && turn.wants_help && reader->parcel_count)
            call_for_help(run);
        else if (seat == SEAT_HERE || (seat == SEAT_ANY && run->readers.length == 1))
            goes_on = false;
    }
    reader->delivery_busy = false;
}

static void retire_if_done(Run *run, Reader *reader) {
    if (!reader->front_done || reader->delivery_busy || reader->parcel_count) return;
    g_queue_unlink(&run->readers, &reader->link);
    if (!run->readers.length) arena_ring_doorbell(run->arena, MAX_WORKERS);
    g_mutex_unlock(&run->lock);
    reader_free(reader);
    g_mutex_lock(&run->lock);
}

// `waiting` is woken without the lock, since it will take this processor at once.
static void rest(Run *run, const Reader *waiting, uint32_t doorbell) {
    RingReader ring = waiting ? waiting->ring : (RingReader){0};
    run->idle_workers++;
    note_processor(run, true, false);
    g_mutex_unlock(&run->lock);
    if (waiting) ring_wake_writer(&ring);
    arena_wait_for_doorbell(run->arena, doorbell);
    g_mutex_lock(&run->lock);
    run->idle_workers--;
    note_processor(run, false, true);
}

static void *work(void *data) {
    Run *run = data;
    Scratch *scratch = scratch_new();
    g_mutex_lock(&run->lock);
    note_processor(run, false, true);
    while (run->readers.length) {
        uint32_t doorbell = atomic_load(&arena_header(run->arena)->doorbell);
        Turn turn = take_turn(run);
        Task task = turn.makes_way ? (Task){0} : find_task(run, turn.wants_help);
        if (!task.reader) {
            rest(run, turn.waiting, doorbell);
            continue;
        }
        if (task.stage == STAGE_DELIVERY)
            run_delivery(run, task.reader, scratch);
        else if (task.stage == STAGE_BACK)
            run_back(run, task.reader, scratch, true);
        else
            run_front(run, task.reader);
        retire_if_done(run, task.reader);
    }
    g_mutex_unlock(&run->lock);
    scratch_free(scratch);
    return NULL;
}

void workers_start(Run *run) {
    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    run->max_workers = known ? MIN((unsigned)CPU_COUNT(&allowed), MAX_WORKERS) : MAX_WORKERS;
    run->workers = g_ptr_array_new();
    call_for_help(run);
}

void workers_finish(Run *run) {
    run->ending = true;
    arena_ring_doorbell(run->arena, MAX_WORKERS);
    // The first worker leaves only when no reader is left, and after that none is started.
    g_mutex_lock(&run->lock);
    GThread *first = run->workers->pdata[0];
    g_mutex_unlock(&run->lock);
    g_thread_join(first);
    for (guint i = 1; i < run->workers->len; i++) g_thread_join(run->workers->pdata[i]);
    g_ptr_array_unref(run->workers);
    for (Parcel *parcel = run->free_parcels, *next; parcel; parcel = next) {
        next = parcel->next;
        pages_free(parcel, sizeof *parcel);
    }
}
