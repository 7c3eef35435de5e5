// The observer behind `report --sort cacheline`: it adds up the SharedAccesses of all threads by
// cache line (line_table.h), and adds the heaviest lines to attribution's profile. A process with
// one thread has no such accesses.
//
// With --objects, that collector says what each line holds. Without, only globals have names.
#include "collect/attribution/attribution.h"
#include "collect/cachelines/access_digest.h"
#include "collect/cachelines/globals.h"
#include "collect/common/collector.h"
#include "collect/objects/timeline.h"
#include "profile/builder.h"

#include <string.h>

// During the run the table takes up to about 25 MiB.
static const LineLimits live_limits = {1 << 15, 1 << 17}, stored_limits = {1 << 10, 1 << 15};

// A thread that has had a SharedAccess.
typedef struct {
    uint32_t space, pid, tid;
    char name[sizeof((SimThread){0}.name)];
} SharingThread;

typedef struct {
    SimObserver observer;
    SharedDataWatcher watcher;
    const Collection *collection;
    uint32_t line_bytes;
    bool is_timed;
    _Atomic uint32_t last_space;

    GMutex lock; // for the rest
    LineTable *table;
    Globals *globals;
    GArray *threads;            // SharingThread, by LineUser.thread; the first is none
    GHashTable *thread_numbers; // SimThread.order -> its index there
} Cachelines;

typedef struct {
    Cachelines *cachelines;
    const SimThread *identity;
    uint32_t space;
    uint32_t number; // in Cachelines.threads; 0 until its first SharedAccess
} ObservedThread;

static void *on_thread_begin(void *self, const SimThread *identity, void *inheritance) {
    Cachelines *cachelines = self;
    const bool inherits_space = inheritance && !identity->follows_exec;
    ObservedThread *thread = g_new(ObservedThread, 1);
    *thread = (ObservedThread){cachelines, identity,
                               .space = inherits_space ? GPOINTER_TO_UINT(inheritance)
                                                       : ++cachelines->last_space};
    return thread;
}

static void *on_spawn(void *state, bool same_process) {
    return same_process ? GUINT_TO_POINTER(((ObservedThread *)state)->space) : NULL;
}

static void on_thread_end(void *state) {
    g_autofree ObservedThread *thread = state;
    if (!thread->number) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->cachelines->lock);
    SharingThread *row = &g_array_index(thread->cachelines->threads, SharingThread, thread->number);
    memcpy(row->name, thread->identity->name, sizeof row->name - 1);
}

// The caller holds the lock.
static void number_thread(ObservedThread *thread) {
    Cachelines *cachelines = thread->cachelines;
    const SimThread *identity = thread->identity;
    SharingThread row = {thread->space, (uint32_t)identity->pid, (uint32_t)identity->tid, ""};
    thread->number = cachelines->threads->len;
    g_array_append_val(cachelines->threads, row);
    g_hash_table_insert(cachelines->thread_numbers, GSIZE_TO_POINTER(identity->order),
                        GUINT_TO_POINTER(thread->number));
}

static void add_digest(ObservedThread *thread, AccessDigest *digest, const SimBatch *batch) {
    Cachelines *cachelines = thread->cachelines;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cachelines->lock);
    if (!thread->number) number_thread(thread);
    uint32_t noted_mapping = UINT32_MAX;
    for (DigestEntry *entry = digest->entries; entry < digest->entries + digest->count; entry++) {
        const LineName name = {access_address(entry->access) - entry->user.offset, thread->space};
        entry->user.thread = thread->number;
        if (!cachelines->is_timed) entry->accesses.costs.stall_cycles = 0;
        LineCosts *costs = &entry->accesses.costs;
        *costs = (LineCosts){costs->misses * batch->weight, costs->true_misses * batch->weight,
                             costs->stall_cycles * batch->weight};
        line_table_add(cachelines->table, name, entry->user, entry->accesses);
        const Block *block = batch->result->table[entry->user.block];
        if (block->mapping != noted_mapping)
            globals_note_code(cachelines->globals, thread->space, block);
        noted_mapping = block->mapping;
    }
}

// A binary may hold a variable that only a library's code accesses, as with a mutex.
static void note_some_code(ObservedThread *thread, const BatchResult *result) {
    enum { LOOKS = 16 };
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->cachelines->lock);
    for (uint32_t i = 0; i < result->block_count; i += result->block_count / LOOKS | 1)
        globals_note_code(thread->cachelines->globals, thread->space,
                          result->table[result->blocks[i]]);
}

static void on_batch(void *state, SimBatch *batch) {
    ObservedThread *thread = state;
    if (!batch->l1->shared_count || batch->is_excluded) return;
    for (uint32_t done = 0; done < batch->l1->shared_count;) {
        AccessDigest digest;
        done = access_digest_fill(&digest, batch, done, thread->cachelines->line_bytes);
        add_digest(thread, &digest, batch);
    }
    note_some_code(thread, batch->result);
}

static void on_data_found(void *self, size_t thread_order, uint64_t address, ObjectId object,
                          uint64_t start) {
    Cachelines *cachelines = self;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cachelines->lock);
    const guint number = GPOINTER_TO_UINT(
        g_hash_table_lookup(cachelines->thread_numbers, GSIZE_TO_POINTER(thread_order)));
    const unsigned offset = (uint32_t)address & (cachelines->line_bytes - 1);
    const LineName name = {address - offset,
                           g_array_index(cachelines->threads, SharingThread, number).space};
    line_table_place(cachelines->table, name, number, offset, (LinePlace){start, .object = object});
}

static void name_globals(Cachelines *cachelines, const Line *line) {
    for (LineUse *use = line->uses; use; use = use->next)
        use->place = globals_find(cachelines->globals, line->name.space,
                                  line->name.address + use->user.offset);
}

static void add_uses(const Cachelines *cachelines, ProfileFiller *filler, Inventory *inventory,
                     const Line *line, uint32_t id) {
    Profile *profile = profile_filler_profile(filler);
    for (const LineUse *use = line->uses; use; use = use->next) {
        const LineUser *user = &use->user;
        const SharingThread *thread =
            &g_array_index(cachelines->threads, SharingThread, user->thread);
        const uint64_t address = line->name.address + user->offset;
        const ProfileLineUse row = {
            .cacheline = id,
            .thread = user->thread
                          ? profile_add_thread(
                                profile, &(ProfileThread){thread->name, thread->pid, thread->tid})
                          : 0,
            .instruction = profile_filler_instruction(filler, user->block, user->instruction),
            .kind = user->kind,
            .offset = user->offset,
            .size_bytes = user->size_bytes,
            .data = use->place.object ? inventory_profile_row(inventory, use->place.object, profile)
                                      : 0,
            .data_offset = use->place.start ? address - use->place.start : PROFILE_NO_OFFSET,
            .costs = use->costs,
        };
        profile_add_line_use(profile, &row);
    }
}

// A line's first use has a thread, and is the last in its list.
static uint32_t pid_of(const Cachelines *cachelines, const Line *line) {
    const LineUse *first = line->uses;
    while (first->next) first = first->next;
    return g_array_index(cachelines->threads, SharingThread, first->user.thread).pid;
}

static void fill_profile(void *self, ProfileFiller *filler) {
    Cachelines *cachelines = self;
    Profile *profile = profile_filler_profile(filler);
    g_autoptr(GPtrArray) lines = line_table_finish(cachelines->table, stored_limits);
    Inventory *inventory = cachelines->collection->inventory;
    if (!inventory) {
        inventory = globals_inventory(cachelines->globals);
        for (guint i = 0; i < lines->len; i++) name_globals(cachelines, lines->pdata[i]);
        profile->only_lines_have_data = lines->len > 0;
    }
    for (guint i = 0; i < lines->len; i++) {
        const Line *line = lines->pdata[i];
        const ProfileCacheline row = {line->name.address, pid_of(cachelines, line),
                                      cachelines->line_bytes};
        add_uses(cachelines, filler, inventory, line, profile_add_cacheline(profile, &row));
    }
    add_uses(cachelines, filler, inventory, line_table_rest(cachelines->table), 0);
}

static const SimObserver *start(Collection *collection) {
    const SimOptions *simulation = &collection->simulation;
    if (!collection->for_profile || !(simulation->needs & NEED_CACHES) ||
        sim_event_unavailable(simulation->model, SIM_COHERENCE_MISSES))
        return NULL;
    Cachelines *cachelines = g_new(Cachelines, 1);
    *cachelines = (Cachelines){
        .observer = {.self = cachelines,
                     .needs.blocks = true,
                     .thread_begin = on_thread_begin,
                     .batch = on_batch,
                     .spawn = on_spawn,
                     .thread_end = on_thread_end},
        .watcher = {cachelines, on_data_found},
        .collection = collection,
        .line_bytes = simulation->model->line_bytes,
        .is_timed = simulation->needs & NEED_TIMING,
        .table = line_table_new(simulation->model->line_bytes, live_limits),
        .globals = globals_new(attribution_code_map(collection->attribution)),
        .threads = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(SharingThread)), 1),
        .thread_numbers = g_hash_table_new(NULL, NULL),
    };
    g_mutex_init(&cachelines->lock);
    collection->shared_data_watcher = &cachelines->watcher;
    attribution_extend(collection->attribution,
                       (ProfileExtension){cachelines, .fill = fill_profile});
    return &cachelines->observer;
}

static void free_cachelines(void *self) {
    g_autofree Cachelines *cachelines = self;
    line_table_free(cachelines->table);
    globals_free(cachelines->globals);
    g_array_unref(cachelines->threads);
    g_hash_table_unref(cachelines->thread_numbers);
    g_mutex_clear(&cachelines->lock);
}

const Collector cachelines_collector = {start, .free = free_cachelines};
