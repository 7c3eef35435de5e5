#include "collect/regions/regions.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/suggest.h"
#include "collect/common/collector.h"
#include "collect/common/restricted_counts.h"
#include "recorder/tools/regions/protocol.h"

#include <string.h>

enum { MAX_WARNINGS = 5 }; // about regions that do not pair up

typedef struct {
    SimObserver observer;
    char *const *chosen; // or NULL
    GMutex lock;         // for the rest
    GPtrArray *all;
    GHashTable *by_name;
    bool has_too_many;
    RestrictedCounts in_chosen;
} Regions;

// Adds up the counts while at least one of several nested spans is open.
typedef struct {
    uint64_t depth;
    SimCounts counts; // less those at the opening, while it is open
} NestedSpans;

typedef struct {
    ProgramRegion *region;
    size_t rank;
    bool is_chosen;
    NestedSpans span;
    uint64_t entries, stray_ends;
} ThreadRegion;

typedef struct {
    Regions *regions;
    const SimThread *identity;
    GHashTable *by_name; // ThreadRegion
    NestedSpans chosen;  // of all chosen regions together
} ThreadRegions;

static void span_open(NestedSpans *span, const SimCounts *now) {
    if (span->depth++) return;
    for (int event = 0; event < SIM_PRIMARY_COUNT; event++)
        span->counts.of[event] -= now->of[event];
}

static void span_close(NestedSpans *span, const SimCounts *now) {
    if (!--span->depth) sim_counts_add(&span->counts, now);
}

static void region_free(void *region) {
    g_free(((ProgramRegion *)region)->name);
    g_free(region);
}

static bool is_chosen(const Regions *regions, const char *name) {
    for (char *const *chosen = regions->chosen; chosen && *chosen; chosen++)
        if (strncmp(*chosen, name, REGION_NAME_BYTES) == 0) return true;
    return false;
}

// NULL for a new name past the limit.
static ProgramRegion *region_named(Regions *regions, const char *name) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&regions->lock);
    ProgramRegion *region = g_hash_table_lookup(regions->by_name, name);
    if (region) return region;
    if (regions->all->len >= REGIONS_MAX_NAMES && !is_chosen(regions, name)) {
        regions->has_too_many = true;
        return NULL;
    }
    region = g_new0(ProgramRegion, 1);
    region->name = g_strdup(name);
    region->first_thread = SIZE_MAX;
    g_ptr_array_add(regions->all, region);
    g_hash_table_insert(regions->by_name, region->name, region);
    return region;
}

static void *on_thread_begin(void *regions, const SimThread *identity,
                             G_GNUC_UNUSED void *inheritance) {
    ThreadRegions *thread = g_new0(ThreadRegions, 1);
    thread->regions = regions;
    thread->identity = identity;
    thread->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return thread;
}

static ThreadRegion *thread_region_named(ThreadRegions *thread, const char *name) {
    ThreadRegion *own = g_hash_table_lookup(thread->by_name, name);
    ProgramRegion *region = own ? NULL : region_named(thread->regions, name);
    if (!region) return own;
    own = g_new0(ThreadRegion, 1);
    own->region = region;
    own->rank = g_hash_table_size(thread->by_name);
    own->is_chosen = is_chosen(thread->regions, name);
    g_hash_table_insert(thread->by_name, region->name, own);
    return own;
}

static MessageFate receive(G_GNUC_UNUSED void *regions, SimMessage *message,
                           G_GNUC_UNUSED const SimSender *sender) {
    return message->size_bytes == sizeof(RegionMessage) ? MESSAGE_ENDS_BATCH : MESSAGE_IS_DAMAGED;
}

static void on_message(void *state, const SimMessage *message) {
    ThreadRegions *thread = state;
    const RegionMessage *said = (const RegionMessage *)message->payload;
    const SimCounts *now = &thread->identity->counts;
    char name[REGION_NAME_BYTES + 1] = "";
    memcpy(name, said->name, REGION_NAME_BYTES);
    ThreadRegion *own = thread_region_named(thread, name);
    if (!own) return;
    if (said->begins) {
        own->entries++;
        span_open(&own->span, now);
        if (own->is_chosen) span_open(&thread->chosen, now);
    } else if (own->span.depth) {
        span_close(&own->span, now);
        if (own->is_chosen) span_close(&thread->chosen, now);
    } else {
        own->stray_ends++;
    }
}

static void on_batch(void *state, SimBatch *batch) {
    const ThreadRegions *thread = state;
    batch->is_excluded |= !thread->chosen.depth;
}

// What is still open counts to the end of the thread.
static void on_thread_end(void *state) {
    g_autofree ThreadRegions *thread = state;
    const SimCounts *final = &thread->identity->counts;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->regions->lock);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, thread->by_name);
    for (ThreadRegion *own; g_hash_table_iter_next(&iterator, NULL, (void **)&own);) {
        if (own->span.depth) sim_counts_add(&own->span.counts, final);
        sim_counts_add(&own->region->counts, &own->span.counts);
        own->region->entries += own->entries;
        own->region->stray_ends += own->stray_ends;
        own->region->left_open += own->span.depth;
        if (thread->identity->order > own->region->first_thread) continue;
        own->region->first_thread = thread->identity->order;
        own->region->rank_there = own->rank;
    }
    SimCounts chosen = thread->chosen.counts;
    if (thread->chosen.depth) sim_counts_add(&chosen, final);
    if (thread->regions->chosen)
        restricted_counts_add(&thread->regions->in_chosen, thread->identity, &chosen);
    g_hash_table_unref(thread->by_name);
}

static void add_warnings(const Regions *regions, Warnings *warnings) {
    guint limit = warnings_count(warnings) + MAX_WARNINGS;
    for (guint i = 0; i < regions->all->len && warnings_count(warnings) < limit; i++) {
        const ProgramRegion *region = regions->all->pdata[i];
        if (region->stray_ends)
            warnings_add(
                warnings,
                "region '%s' was ended in a thread where it was not open; that end is ignored",
                region->name);
        if (region->left_open)
            warnings_add(warnings, "region '%s' was not ended; it counts to the end of its thread",
                         region->name);
    }
    if (regions->has_too_many)
        warnings_add(warnings,
                     "the program names more than %d regions; the later ones are left out",
                     REGIONS_MAX_NAMES);
}

// The order in which they were met depends on which thread's ring was read first.
static int compare_first_use(const void *left, const void *right) {
    const ProgramRegion *a = *(ProgramRegion *const *)left, *b = *(ProgramRegion *const *)right;
    return a->first_thread != b->first_thread ? COMPARE(a->first_thread, b->first_thread)
                                              : COMPARE(a->rank_there, b->rank_there);
}

static bool check_chosen_began(const Regions *regions, GError **error) {
    g_autoptr(GPtrArray) begun = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (guint i = 0; i < regions->all->len; i++) {
        const ProgramRegion *region = regions->all->pdata[i];
        if (region->entries) g_ptr_array_add(begun, region->name);
    }
    for (char *const *chosen = regions->chosen; chosen && *chosen; chosen++) {
        g_autofree char *name = g_strndup(*chosen, REGION_NAME_BYTES);
        if (g_ptr_array_find_with_equal_func(begun, name, g_str_equal, NULL)) continue;
        if (!begun->len)
            return error_set(error, ERROR_BAD_INPUT,
                             "--region %s: the program began no region; mark one with "
                             "misscope_begin() from misscope.h, or use --only-in FUNCTION",
                             *chosen);
        g_autofree char *near = suggest_names(name, (const char *const *)begun->pdata);
        return error_set(error, ERROR_BAD_INPUT, "the program began no region named '%s'%s",
                         *chosen, *near ? near : "; 'misscope stat' without --region lists them");
    }
    return true;
}

static bool finish(void *self, SimResult *result, GError **error) {
    Regions *regions = self;
    g_ptr_array_sort(regions->all, compare_first_use);
    add_warnings(regions, &result->warnings);
    if (regions->chosen) restricted_counts_apply(&regions->in_chosen, result);
    return check_chosen_began(regions, error);
}

static const SimObserver *start(Collection *collection) {
    if (!collection->lists_regions && !collection->regions) return NULL;
    Regions *regions = g_new0(Regions, 1);
    g_mutex_init(&regions->lock);
    regions->chosen = collection->regions;
    collection->found_regions = regions->all = g_ptr_array_new_with_free_func(region_free);
    regions->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    regions->observer = (SimObserver){
        .self = regions,
        .tool.name = REGIONS_TOOL_NAME,
        .receive = receive,
        .thread_begin = on_thread_begin,
        .batch = regions->chosen ? on_batch : NULL,
        .message = on_message,
        .thread_end = on_thread_end,
    };
    return &regions->observer;
}

static void free_regions(void *self) {
    g_autofree Regions *regions = self;
    g_mutex_clear(&regions->lock);
    g_hash_table_unref(regions->by_name);
    g_ptr_array_unref(regions->all);
    restricted_counts_clear(&regions->in_chosen);
}

const Collector regions_collector = {start, finish, free_regions};
