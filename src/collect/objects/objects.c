#include "collect/objects/objects.h"

#include "base/numbers.h"
#include "collect/objects/layout.h"
#include "model/block_table.h"

_Static_assert(BLOCK_TABLE_MAX_BLOCKS <= 1 << (64 - 16 - OBJECT_ID_BITS), "a DataKey fits");

// With more than this in its queues, a space stops waiting for a thread that is late.
enum { MAX_WAITING_BYTES = 128 << 20 };

typedef struct {
    uint64_t address;
    uint64_t key; // with no object
} DataMiss;

// What a thread did in one batch.
typedef struct {
    uint64_t *next_word, *end_word; // SimObjectEvents, whose `misses_before` count in `misses`
    uint32_t next_miss, miss_count;
    size_t size_bytes;
    DataMiss misses[];
} Part;

typedef struct {
    GMutex lock; // for the rest, and for its threads. A parent's is taken before its child's
    uint32_t number;
    Layout *layout;
    uint64_t next_event; // 0 until its parent has forked it
    GTree *waiting;      // the threads with an event in their queue, by that event's number
    size_t waiting_bytes;
    int64_t thread_count; // spawned and not settled
} ObjectSpace;

struct ThreadObjects {
    Objects *objects;
    ObjectSpace *space; // NULL before its first event
    GQueue parts;
    const SimObjectEvent *first_event; // in its queue, or NULL
    LayoutThread in_layout;
    KeyCounts counts;
    ObjectsSettled *settled; // NULL until it ends
    void *settled_data;
};

struct Objects {
    Inventory *inventory;
    GMutex lock;        // for the rest; no other is taken under it
    GHashTable *spaces; // by number; each holds a reference, as each thread does
    GPtrArray *notes;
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

Objects *objects_new(CodeMap *code) {
    Objects *objects = g_new0(Objects, 1);
    objects->inventory = inventory_new(code);
    g_mutex_init(&objects->lock);
    objects->spaces = g_hash_table_new_full(NULL, NULL, NULL, space_release);
    objects->notes = g_ptr_array_new_with_free_func(g_free);
    return objects;
}

void objects_free(Objects *objects) {
    objects_finish(objects);
    g_hash_table_unref(objects->spaces);
    g_ptr_array_unref(objects->notes);
    inventory_free(objects->inventory);
    g_mutex_clear(&objects->lock);
    g_free(objects);
}

Inventory *objects_inventory(const Objects *objects) {
    return objects->inventory;
}

static int compare_first_events(const void *left, const void *right) {
    uint64_t a = ((const ThreadObjects *)left)->first_event->event.number;
    uint64_t b = ((const ThreadObjects *)right)->first_event->event.number;
    return a != b ? COMPARE(a, b) : (left > right) - (left < right);
}

static ObjectSpace *acquire_space(Objects *objects, uint32_t number) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&objects->lock);
    ObjectSpace *space = g_hash_table_lookup(objects->spaces, GUINT_TO_POINTER(number));
    if (!space) {
        space = g_atomic_rc_box_new0(ObjectSpace);
        g_mutex_init(&space->lock);
        space->number = number;
        space->layout = layout_new(objects->inventory);
        space->waiting = g_tree_new(compare_first_events);
        space->thread_count = 1;
        g_hash_table_insert(objects->spaces, GUINT_TO_POINTER(number), space);
    }
    return g_atomic_rc_box_acquire(space);
}

// Takes over the note.
static void add_note(Objects *objects, char *note) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&objects->lock);
    if (g_ptr_array_find_with_equal_func(objects->notes, note, g_str_equal, NULL))
        g_free(note);
    else
        g_ptr_array_add(objects->notes, note);
}

// The caller holds a reference.
static void retire_space(Objects *objects, const ObjectSpace *space) {
    const char *program = layout_unfollowed_program(space->layout);
    if (program)
        add_note(objects, g_strdup_printf("cannot follow the allocator of %s: it has no symbol "
                                          "named malloc, so its heap is not split into blocks; if "
                                          "it is stripped, record a build that is not",
                                          program));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&objects->lock);
    g_hash_table_remove(objects->spaces, GUINT_TO_POINTER(space->number));
}

ThreadObjects *objects_thread_begin(Objects *objects) {
    ThreadObjects *thread = g_new0(ThreadObjects, 1);
    thread->objects = objects;
    return thread;
}

static void charge_misses(ThreadObjects *thread, Part *part, uint64_t end) {
    for (; part->next_miss < end; part->next_miss++) {
        const DataMiss *miss = &part->misses[part->next_miss];
        ObjectId object = layout_find(thread->space->layout, &thread->in_layout, miss->address,
                                      (uint32_t)(miss->key >> (OBJECT_ID_BITS + 8)));
        if (object) key_counts_add(&thread->counts, miss->key | object, 1);
    }
}

// Charges the misses before the thread's first event. Returns its part, or NULL if there is none.
static Part *charge_up_to_event(ThreadObjects *thread) {
    for (Part *part; (part = g_queue_peek_head(&thread->parts));) {
        if (part->next_word != part->end_word) {
            charge_misses(thread, part, thread->first_event->misses_before);
            return part;
        }
        charge_misses(thread, part, part->miss_count);
        thread->space->waiting_bytes -= part->size_bytes;
        g_free(g_queue_pop_head(&thread->parts));
    }
    return NULL;
}

static void find_first_event(ThreadObjects *thread) {
    thread->first_event = NULL;
    for (GList *link = thread->parts.head; link && !thread->first_event; link = link->next) {
        const Part *part = link->data;
        if (part->next_word != part->end_word)
            thread->first_event = (const SimObjectEvent *)part->next_word;
    }
}

// The caller holds a reference to the space, if there is one.
static void settle(ThreadObjects *thread) {
    ObjectSpace *space = thread->space;
    if (space) {
        charge_up_to_event(thread);
        if (--space->thread_count == 0 && !g_tree_nnodes(space->waiting))
            retire_space(thread->objects, space);
        space_release(space);
    }
    g_queue_clear_full(&thread->parts, g_free);
    thread->settled(thread->settled_data, thread->counts);
    g_free(thread);
}

static void advance(Objects *objects, ObjectSpace *space, bool is_end);

// NOLINTBEGIN(misc-no-recursion): as deep as a line of forks that all wait for the first
static void fork_space(Objects *objects, const ObjectSpace *parent, uint32_t number) {
    if (number < parent->number) return; // only in a damaged trace, and it could deadlock
    g_autoptr(ObjectSpace) child = acquire_space(objects, number);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&child->lock);
    if (child->next_event) return;
    layout_inherit(child->layout, parent->layout);
    child->next_event = 1;
    advance(objects, child, false);
}

static void take_first_event(ThreadObjects *thread) {
    ObjectSpace *space = thread->space;
    const SimObjectEvent *news = thread->first_event;
    const ObjectEvent *event = &news->event;
    // The allocator may have cleared or filled a block before it returns it.
    bool covers_the_past = event->kind == OBJECT_ALLOCATE;
    if (covers_the_past) layout_apply(space->layout, &thread->in_layout, news);
    Part *part = charge_up_to_event(thread);
    if (!covers_the_past) layout_apply(space->layout, &thread->in_layout, news);
    if (event->kind == OBJECT_SPAWN && event->other == space->number)
        space->thread_count++;
    else if (event->kind == OBJECT_SPAWN)
        fork_space(thread->objects, space, event->other);
    thread->in_layout.last_number = event->number;
    space->next_event = MAX(space->next_event, event->number + 1);
    part->next_word += sim_object_event_words(news);
    find_first_event(thread);
}

static bool is_due(const ThreadObjects *thread) {
    const ObjectEvent *event = thread->first_event ? &thread->first_event->event : NULL;
    return event && (event->number <= thread->space->next_event || event->kind == OBJECT_START);
}

// At the end of the run, an event that has not come never will.
static void advance(Objects *objects, ObjectSpace *space, bool is_end) {
    for (GTreeNode *node; (node = g_tree_node_first(space->waiting));) {
        ThreadObjects *thread = g_tree_node_key(node);
        if (!is_due(thread) && !is_end) {
            if (space->waiting_bytes <= MAX_WAITING_BYTES) return;
            add_note(objects, g_strdup("a thread fell far behind the others, so some misses may "
                                       "be charged to the wrong data object"));
        }
        g_tree_remove(space->waiting, thread);
        do take_first_event(thread);
        while (is_due(thread));
        if (thread->first_event)
            g_tree_insert(space->waiting, thread, NULL);
        else if (thread->settled)
            settle(thread);
    }
}

// NOLINTEND(misc-no-recursion)

static void add_misses(Part *part, const Batch *batch, const uint8_t *outcomes,
                       const bool *is_counted, uint64_t from, uint64_t to) {
    for (uint64_t i = from; i < to; i++) {
        const Miss *miss = &batch->misses[i];
        uint32_t position = miss->owner >> OWNER_POSITION_SHIFT;
        if (!outcomes[i] || (is_counted && !is_counted[position])) continue;
        DataKey key = {batch->blocks[position], (uint8_t)miss->owner, outcomes[i], 0};
        part->misses[part->miss_count++] = (DataMiss){access_address(miss->access), data_key(key)};
    }
}

static Part *part_new(const Batch *batch, const SimObjectNews *news, const bool *is_counted) {
    size_t words = news->events->len;
    size_t size_bytes = sizeof(Part) + batch->miss_count * sizeof(DataMiss) + 8 * words;
    Part *part = g_malloc(size_bytes);
    uint64_t *first_word = (uint64_t *)(part->misses + batch->miss_count), done = 0;
    *part = (Part){first_word, first_word + words, .size_bytes = size_bytes};
    if (words) memcpy(first_word, news->events->data, 8 * words);
    for (uint64_t *word = first_word; word < part->end_word;) {
        SimObjectEvent *event = (SimObjectEvent *)word;
        add_misses(part, batch, news->outcomes, is_counted, done, event->misses_before);
        done = event->misses_before;
        event->misses_before = part->miss_count;
        word += sim_object_event_words(event);
    }
    add_misses(part, batch, news->outcomes, is_counted, done, batch->miss_count);
    return part;
}

void objects_take(ThreadObjects *thread, const Batch *batch, const SimObjectNews *news,
                  const bool *is_counted) {
    // A thread starts with an event, so it can lack a space only if it has done nothing.
    const SimObjectEvent *first = news->events->len ? (const void *)news->events->data : NULL;
    if (!thread->space && !first) return;
    if (!thread->space) thread->space = acquire_space(thread->objects, first->event.space);
    Part *part = part_new(batch, news, is_counted);
    ObjectSpace *space = thread->space;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&space->lock);
    g_queue_push_tail(&thread->parts, part);
    space->waiting_bytes += part->size_bytes;
    if (first && !thread->first_event) {
        thread->first_event = (const SimObjectEvent *)part->next_word;
        g_tree_insert(space->waiting, thread, NULL);
    }
    advance(thread->objects, space, false);
}

void objects_thread_end(ThreadObjects *thread, ObjectsSettled *settled, void *data) {
    g_autoptr(ObjectSpace) space = thread->space ? g_atomic_rc_box_acquire(thread->space) : NULL;
    g_autoptr(GMutexLocker) locker = space ? g_mutex_locker_new(&space->lock) : NULL;
    thread->settled = settled;
    thread->settled_data = data;
    if (!thread->first_event) settle(thread);
}

static int compare_numbers(const void *left, const void *right) {
    guint a = GPOINTER_TO_UINT(left), b = GPOINTER_TO_UINT(right);
    return COMPARE(a, b);
}

// Parents go first, and may add a child.
const GPtrArray *objects_finish(Objects *objects) {
    while (g_hash_table_size(objects->spaces)) {
        g_autoptr(GList) numbers =
            g_list_sort(g_hash_table_get_keys(objects->spaces), compare_numbers);
        for (GList *link = numbers; link; link = link->next) {
            g_autoptr(ObjectSpace) space = acquire_space(objects, GPOINTER_TO_UINT(link->data));
            advance(objects, space, true);
            retire_space(objects, space);
        }
    }
    return objects->notes;
}
