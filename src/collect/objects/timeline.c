#include "collect/objects/timeline.h"

#include "base/numbers.h"
#include "collect/objects/layout.h"
#include "model/block_table.h"
#include "model/cache/coherence_events.h"
#include "model/cache/outcomes.h"

#include <string.h>

_Static_assert(BLOCK_TABLE_MAX_BLOCKS <= 1 << (64 - 16 - OBJECT_ID_BITS), "a DataKey fits");

// With more than this in its queues, a space stops waiting for a thread that is late.
enum { MAX_WAITING_BYTES = 128 << 20 };

// The outcome of a SharedAccess has a kind that no Miss has, and these flags below it.
enum {
    OUTCOME_OF_SHARED = OUTCOME_KINDS << OUTCOME_KIND_SHIFT,
    SHARED_MISSED = 1 << 0,
    SHARED_MISSED_L1 = 1 << 1, // and has no Miss that counts this already
    SHARED_STORED = 1 << 2,
    SHARED_IS_WATCHED = 1 << 3, // the watcher is to hear of it
};

_Static_assert(SIM_PRIMARY_COUNT <= 64 && OUTCOME_OF_SHARED <= UINT8_MAX, "both fit their types");
_Static_assert(2 * BATCH_MAX_MISSES <= UINT16_MAX, "a message can count a WaitingBatch's misses");

uint64_t data_outcome_events(uint8_t outcome) {
    if (outcome < OUTCOME_OF_SHARED) return outcome_events(outcome);
    unsigned kind = outcome & SHARED_STORED ? OUTCOME_OF_STORE : OUTCOME_OF_LOAD;
    unsigned levels = MISSED_L2 | (outcome & SHARED_MISSED_L1 ? MISSED_L1 : 0);
    return UINT64_C(1) << SIM_COHERENCE_MISSES |
           outcome_events(levels | kind << OUTCOME_KIND_SHIFT);
}

typedef struct {
    uint64_t address;
    uint64_t key; // with no object
} DataMiss;

// What a thread did in one batch.
typedef struct {
    SimMessage *next_event, *events_end; // their `misses_before` count in `misses`
    uint32_t next_miss, miss_count;
    uint32_t weight; // as in the SimBatch
    size_t size_bytes;
    DataMiss misses[];
} WaitingBatch;

typedef struct {
    GMutex lock; // for the rest, and for its threads. A parent's is taken before its child's
    uint32_t number;
    DataLayout *layout;
    uint64_t next_number; // of the event that is due; 0 until its parent has forked it
    GTree *waiting;       // the threads with an event in their queue, by that event's number
    size_t waiting_bytes;
    int64_t thread_count; // spawned and not settled
} ObjectSpace;

struct TimelineThread {
    Timeline *timeline;
    ObjectSpace *space; // NULL before its first event
    GQueue batches;
    const SimMessage *first_event; // in its queue, or NULL
    LayoutThread in_layout;
    KeyCounts counts;
    size_t order;
    bool has_ended;
};

struct Timeline {
    Inventory *inventory;
    uint32_t line_bytes;
    const SharedDataWatcher *watcher;
    ThreadSettled *settled;
    void *settled_data;
    GMutex lock;        // for the rest; no other is taken under it
    GHashTable *spaces; // by number; each holds a reference, as each thread does
    Warnings warnings;
};

static void clear_space(void *data) {
    ObjectSpace *space = data;
    layout_free(space->layout);
    g_tree_unref(space->waiting);
    g_mutex_clear(&space->lock);
}

static void space_release(void *space) {
    g_atomic_rc_box_release_full(space, clear_space);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ObjectSpace, space_release)

Timeline *timeline_new(Inventory *inventory, uint32_t line_bytes, const SharedDataWatcher *watcher,
                       ThreadSettled *settled, void *data) {
    Timeline *timeline = g_new(Timeline, 1);
    *timeline = (Timeline){inventory, line_bytes, watcher, settled, .settled_data = data};
    g_mutex_init(&timeline->lock);
    timeline->spaces = g_hash_table_new_full(NULL, NULL, NULL, space_release);
    return timeline;
}

void timeline_free(Timeline *timeline) {
    timeline_finish(timeline); // after a run that failed, threads may still be waiting
    g_hash_table_unref(timeline->spaces);
    warnings_clear(&timeline->warnings);
    g_mutex_clear(&timeline->lock);
    g_free(timeline);
}

static const ObjectEvent *event_of(const SimMessage *message) {
    return (const ObjectEvent *)message->payload;
}

static int compare_first_events(const void *left, const void *right) {
    uint64_t a = event_of(((const TimelineThread *)left)->first_event)->number;
    uint64_t b = event_of(((const TimelineThread *)right)->first_event)->number;
    return a != b ? COMPARE(a, b) : (left > right) - (left < right);
}

static ObjectSpace *acquire_space(Timeline *timeline, uint32_t number) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
    ObjectSpace *space = g_hash_table_lookup(timeline->spaces, GUINT_TO_POINTER(number));
    if (!space) {
        space = g_atomic_rc_box_new0(ObjectSpace);
        g_mutex_init(&space->lock);
        space->number = number;
        space->layout = layout_new(timeline->inventory);
        space->waiting = g_tree_new(compare_first_events);
        space->thread_count = 1;
        g_hash_table_insert(timeline->spaces, GUINT_TO_POINTER(number), space);
    }
    return g_atomic_rc_box_acquire(space);
}

// The caller holds a reference.
static void retire_space(Timeline *timeline, const ObjectSpace *space) {
    const char *program = layout_unfollowed_program(space->layout);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
    if (program)
        warnings_add(&timeline->warnings,
                     "cannot follow the allocator of %s: it has no symbol named malloc, so its "
                     "heap is not split into blocks; if it is stripped, record a build that is not",
                     program);
    g_hash_table_remove(timeline->spaces, GUINT_TO_POINTER(space->number));
}

static void warn_of_late_thread(Timeline *timeline) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timeline->lock);
    warnings_add(&timeline->warnings, "a thread fell far behind the others, so some misses may be "
                                      "charged to the wrong data object");
}

TimelineThread *timeline_thread_begin(Timeline *timeline, const SimThread *identity) {
    TimelineThread *thread = g_new0(TimelineThread, 1);
    thread->timeline = timeline;
    thread->order = identity->order;
    return thread;
}

static void take_shared(TimelineThread *thread, uint64_t address, DataKey key, uint32_t weight) {
    const SharedDataWatcher *watcher = thread->timeline->watcher;
    if (watcher && key.outcome & SHARED_IS_WATCHED)
        watcher->found(watcher->self, thread->order, address, key.object,
                       layout_find_start(thread->space->layout, address, key.object));
    key.outcome &= (uint8_t)~SHARED_IS_WATCHED;
    if (key.outcome & SHARED_MISSED) key_counts_add(&thread->counts, data_key(key), weight);
}

static void look_up_misses(TimelineThread *thread, WaitingBatch *queued, uint64_t end) {
    for (; queued->next_miss < end; queued->next_miss++) {
        const DataMiss *miss = &queued->misses[queued->next_miss];
        ObjectId object = layout_find(thread->space->layout, &thread->in_layout, miss->address,
                                      (uint32_t)(miss->key >> (OBJECT_ID_BITS + 8)));
        if (!object) continue;
        DataKey key = data_key_parts(miss->key | object);
        if (key.outcome >= OUTCOME_OF_SHARED)
            take_shared(thread, miss->address, key, queued->weight);
        else
            key_counts_add(&thread->counts, miss->key | object, queued->weight);
    }
}

// Looks up the misses before the thread's first event. Returns its batch, or NULL if there is none.
static WaitingBatch *look_up_to_event(TimelineThread *thread) {
    for (WaitingBatch *queued; (queued = g_queue_peek_head(&thread->batches));) {
        if (queued->next_event != queued->events_end) {
            look_up_misses(thread, queued, thread->first_event->misses_before);
            return queued;
        }
        look_up_misses(thread, queued, queued->miss_count);
        thread->space->waiting_bytes -= queued->size_bytes;
        g_free(g_queue_pop_head(&thread->batches));
    }
    return NULL;
}

static void find_first_event(TimelineThread *thread) {
    thread->first_event = NULL;
    for (GList *link = thread->batches.head; link && !thread->first_event; link = link->next) {
        const WaitingBatch *queued = link->data;
        if (queued->next_event != queued->events_end) thread->first_event = queued->next_event;
    }
}

// The caller holds a reference to the space, if there is one.
static void settle(TimelineThread *thread) {
    ObjectSpace *space = thread->space;
    if (space) {
        look_up_to_event(thread);
        if (--space->thread_count == 0 && !g_tree_nnodes(space->waiting))
            retire_space(thread->timeline, space);
        space_release(space);
    }
    g_queue_clear_full(&thread->batches, g_free);
    thread->timeline->settled(thread->timeline->settled_data, thread->order, thread->counts);
    g_free(thread);
}

static void advance(Timeline *timeline, ObjectSpace *space, bool is_end);

// NOLINTBEGIN(misc-no-recursion): as deep as a line of forks that all wait for the first
static void fork_space(Timeline *timeline, const ObjectSpace *parent, uint32_t number) {
    if (number < parent->number) return; // only in a damaged trace, and it could deadlock
    g_autoptr(ObjectSpace) child = acquire_space(timeline, number);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&child->lock);
    if (child->next_number) return;
    layout_inherit(child->layout, parent->layout);
    child->next_number = 1;
    advance(timeline, child, false);
}

static void take_first_event(TimelineThread *thread) {
    ObjectSpace *space = thread->space;
    const ObjectEvent *event = event_of(thread->first_event);
    // The allocator may have cleared or filled a block before it returns it.
    bool covers_the_past = event->kind == OBJECT_ALLOCATE;
    if (covers_the_past) layout_apply(space->layout, &thread->in_layout, event);
    WaitingBatch *queued = look_up_to_event(thread);
    if (!covers_the_past) layout_apply(space->layout, &thread->in_layout, event);
    if (event->kind == OBJECT_SPAWN && event->other == space->number)
        space->thread_count++;
    else if (event->kind == OBJECT_SPAWN)
        fork_space(thread->timeline, space, event->other);
    thread->in_layout.last_number = event->number;
    space->next_number = MAX(space->next_number, event->number + 1);
    queued->next_event = sim_message_next(queued->next_event);
    find_first_event(thread);
}

static bool is_due(const TimelineThread *thread) {
    const ObjectEvent *event = thread->first_event ? event_of(thread->first_event) : NULL;
    return event && (event->number <= thread->space->next_number || event->kind == OBJECT_START);
}

// Takes the events of the space's threads for as long as the next one has come. At the end of the
// run, an event that has not come never will, and is passed over.
static void advance(Timeline *timeline, ObjectSpace *space, bool is_end) {
    for (GTreeNode *node; (node = g_tree_node_first(space->waiting));) {
        TimelineThread *thread = g_tree_node_key(node);
        if (!is_due(thread) && !is_end) {
            if (space->waiting_bytes <= MAX_WAITING_BYTES) return;
            warn_of_late_thread(timeline);
        }
        g_tree_remove(space->waiting, thread);
        do take_first_event(thread);
        while (is_due(thread));
        if (thread->first_event)
            g_tree_insert(space->waiting, thread, NULL);
        else if (thread->has_ended)
            settle(thread);
    }
}

// NOLINTEND(misc-no-recursion)

// Of the batch's L1 misses in [from, to), keeps those of loads and stores that count.
static void add_misses(WaitingBatch *queued, const SimBatch *batch, uint32_t from, uint32_t to) {
    if (batch->is_excluded) return;
    for (uint32_t i = from; i < to; i++) {
        const Miss *miss = &batch->l1->misses[i];
        uint32_t position = miss->owner >> OWNER_POSITION_SHIFT;
        if (!batch->outcomes[i] || (batch->is_counted && !batch->is_counted[position])) continue;
        DataKey key = {batch->l1->blocks[position], (uint8_t)miss->owner, batch->outcomes[i], 0};
        queued->misses[queued->miss_count++] =
            (DataMiss){access_address(miss->access), data_key(key)};
    }
}

// Of the batch's SharedAccesses in [from, to), keeps the coherence misses, and for the watcher one
// access to each contended address.
static void add_shared(WaitingBatch *queued, const SimBatch *batch, uint32_t line_bytes,
                       uint32_t from, uint32_t to) {
    if (batch->is_excluded || from >= to) return;
    enum { WATCHED_BITS = 5 };
    uint64_t watched[1 << WATCHED_BITS] = {0};
    for (const SharedAccess *shared = batch->l1->shared + from; shared < batch->l1->shared + to;
         shared++) {
        uint32_t position = owner_position(shared->owner);
        if (batch->is_counted && !batch->is_counted[position]) continue;
        uint64_t address = access_address(shared->access);
        uint64_t *last_watched = &watched[address * HASH_MULTIPLIER >> (64 - WATCHED_BITS)];
        unsigned flags = 0;
        if (*last_watched != address &&
            (shared->stall_cycles || shared->flags & (SHARED_IS_CONTENDED | SHARED_IS_MISS))) {
            *last_watched = address;
            flags |= SHARED_IS_WATCHED;
        }
        if (shared->flags & SHARED_IS_MISS)
            flags |= SHARED_MISSED | (shared->access & ACCESS_IS_STORE ? SHARED_STORED : 0) |
                     (shared_access_has_miss(batch->l1, shared, line_bytes) ? 0 : SHARED_MISSED_L1);
        if (!flags) continue;
        DataKey key = {batch->l1->blocks[position], owner_instruction(shared->owner),
                       (uint8_t)(OUTCOME_OF_SHARED | flags), 0};
        queued->misses[queued->miss_count++] = (DataMiss){address, data_key(key)};
    }
}

static WaitingBatch *waiting_batch_new(const SimBatch *batch, uint32_t line_bytes) {
    const uint32_t room = batch->l1->miss_count + batch->l1->shared_count;
    size_t message_bytes = (uintptr_t)batch->messages_end - (uintptr_t)batch->messages;
    size_t size_bytes = sizeof(WaitingBatch) + room * sizeof(DataMiss) + message_bytes;
    WaitingBatch *queued = g_malloc(size_bytes);
    char *messages = (char *)(queued->misses + room);
    *queued = (WaitingBatch){(SimMessage *)messages, (SimMessage *)(messages + message_bytes),
                             .weight = batch->weight, .size_bytes = size_bytes};
    if (message_bytes) memcpy(messages, batch->messages, message_bytes);
    uint32_t misses_done = 0, shared_done = 0;
    for (SimMessage *event = queued->next_event; event != queued->events_end;
         event = sim_message_next(event)) {
        add_misses(queued, batch, misses_done, event->misses_before);
        add_shared(queued, batch, line_bytes, shared_done, event->shared_before);
        misses_done = event->misses_before;
        shared_done = event->shared_before;
        event->misses_before = (uint16_t)queued->miss_count;
    }
    add_misses(queued, batch, misses_done, batch->l1->miss_count);
    add_shared(queued, batch, line_bytes, shared_done, batch->l1->shared_count);
    return queued;
}

void timeline_add_batch(TimelineThread *thread, const SimBatch *batch) {
    // A thread starts with an event, so it can lack a space only if it has done nothing.
    const SimMessage *first = batch->messages != batch->messages_end ? batch->messages : NULL;
    if (!thread->space && !first) return;
    if (!thread->space) thread->space = acquire_space(thread->timeline, event_of(first)->space);
    WaitingBatch *queued = waiting_batch_new(batch, thread->timeline->line_bytes);
    ObjectSpace *space = thread->space;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&space->lock);
    g_queue_push_tail(&thread->batches, queued);
    space->waiting_bytes += queued->size_bytes;
    if (first && !thread->first_event) {
        thread->first_event = queued->next_event;
        g_tree_insert(space->waiting, thread, NULL);
    }
    advance(thread->timeline, space, false);
}

void timeline_thread_end(TimelineThread *thread) {
    g_autoptr(ObjectSpace) space = thread->space ? g_atomic_rc_box_acquire(thread->space) : NULL;
    g_autoptr(GMutexLocker) locker = space ? g_mutex_locker_new(&space->lock) : NULL;
    thread->has_ended = true;
    if (!thread->first_event) settle(thread);
}

static int compare_numbers(const void *left, const void *right) {
    guint a = GPOINTER_TO_UINT(left), b = GPOINTER_TO_UINT(right);
    return COMPARE(a, b);
}

// A parent has a lower number than its children, and finishing it may add one of those.
const Warnings *timeline_finish(Timeline *timeline) {
    while (g_hash_table_size(timeline->spaces)) {
        g_autoptr(GList) numbers =
            g_list_sort(g_hash_table_get_keys(timeline->spaces), compare_numbers);
        for (GList *link = numbers; link; link = link->next) {
            g_autoptr(ObjectSpace) space = acquire_space(timeline, GPOINTER_TO_UINT(link->data));
            advance(timeline, space, true);
            retire_space(timeline, space);
        }
    }
    return &timeline->warnings;
}
