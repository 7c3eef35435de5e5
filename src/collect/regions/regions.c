#include "collect/regions/regions.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/suggest.h"
#include "collect/attribution/thread_store.h"
#include "collect/common/restricted_counts.h"
#include "collect/regions/span_counter.h"
#include "recorder/tools/regions/protocol.h"

#include <string.h>

enum { MAX_WARNINGS = 5 }; // about regions that do not pair up

typedef struct {
    SimObserver observer;
    RegionSettings settings;
    Collection *collection;
    SpanDetail detail;
    char *const *chosen; // or NULL
    _Atomic uint32_t failed_processes;
    GMutex lock; // for the rest
    GPtrArray *all;
    GHashTable *by_name;
    bool has_too_many;
    RestrictedCounts in_chosen;
} Regions;

typedef struct {
    ProgramRegion *region;
    size_t rank;
    bool is_chosen;
    bool is_entry_counted; // the one that is open
    Span span;
    uint64_t entries, outer_entries, stray_ends, own_instructions;
    SimCounts in_first_entry; // known once the second begins, or the thread ends
} ThreadRegion;

typedef struct {
    Regions *regions;
    const SimThread *identity;
    SpanCounter *counter;
    GHashTable *by_name;             // ThreadRegion
    Span chosen;                     // of all chosen regions together
    GPtrArray *open;                 // ThreadRegion, the innermost last
    uint64_t credited_instructions;  // where those stood at the last message
    uint64_t instructions_in_window; // likewise
} ThreadRegions;

void program_region_free(void *region) {
    g_autofree ProgramRegion *own = region;
    thread_costs_clear(&own->costs);
    g_free(own->name);
    g_free(own->failure);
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
    thread->counter = span_counter_new(identity, thread->regions->detail);
    thread->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    thread->open = g_ptr_array_new();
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

// A region may be too short for the pipeline's usual sample to steady its estimate. So a part is
// timed without a gap in its first entries, and then in each whose number is a power of two.
static void choose_timing(Regions *regions, const RegionMessage *said, const SimSender *sender) {
    enum { FIRST_ENTRIES = 16, MOST_TIMED = 1 << 22 };
    if (said->kind != REGION_BEGINS) {
        *sender->instructions_to_time = 0;
        return;
    }
    char name[REGION_NAME_BYTES + 1] = "";
    memcpy(name, said->name, REGION_NAME_BYTES);
    ProgramRegion *region = region_named(regions, name);
    uint64_t entry = region ? ++region->entries_received : 0;
    if (entry && (entry <= FIRST_ENTRIES || !(entry & (entry - 1))))
        *sender->instructions_to_time = MOST_TIMED;
}

static MessageFate receive(void *self, SimMessage *message, const SimSender *sender) {
    Regions *regions = self;
    if (message->size_bytes != sizeof(RegionMessage)) return MESSAGE_IS_DAMAGED;
    const RegionMessage *said = (const RegionMessage *)message->payload;
    if (said->kind == REGION_CHILD_FAILED) {
        regions->failed_processes++;
        return MESSAGE_IS_DONE;
    }
    if (regions->collection->wants_parts) choose_timing(regions, said, sender);
    return MESSAGE_ENDS_BATCH;
}

// Call it while the region is closed, before its costs grow or move.
static void keep_first_entry(ThreadRegion *own) {
    if (own->outer_entries == 1) own->in_first_entry = own->span.costs.thread.counts;
}

static void credit_innermost(ThreadRegions *thread) {
    uint64_t now = span_counter_instructions(thread->counter);
    if (thread->open->len) {
        ThreadRegion *innermost = thread->open->pdata[thread->open->len - 1];
        innermost->own_instructions += now - thread->credited_instructions;
    }
    thread->credited_instructions = now;
}

// A region that was open when the window opened has one entry in it.
static void count_open_entries(ThreadRegions *thread) {
    if (thread->instructions_in_window == thread->identity->instructions_in_window) return;
    thread->instructions_in_window = thread->identity->instructions_in_window;
    for (guint i = 0; i < thread->open->len; i++) {
        ThreadRegion *own = thread->open->pdata[i];
        own->entries += !own->is_entry_counted;
        own->outer_entries += !own->is_entry_counted;
        own->is_entry_counted = true;
    }
}

static void on_message(void *state, const SimMessage *message) {
    ThreadRegions *thread = state;
    const RegionMessage *said = (const RegionMessage *)message->payload;
    char name[REGION_NAME_BYTES + 1] = "";
    memcpy(name, said->name, REGION_NAME_BYTES);
    ThreadRegion *own = thread_region_named(thread, name);
    if (!own) return;
    credit_innermost(thread);
    count_open_entries(thread);
    if (said->kind == REGION_BEGINS) {
        if (!own->span.depth) {
            keep_first_entry(own);
            g_ptr_array_add(thread->open, own);
        }
        const bool counts = !thread->identity->is_outside_window;
        own->is_entry_counted |= counts;
        own->entries += counts;
        own->outer_entries += counts && !own->span.depth;
        span_open(thread->counter, &own->span);
        if (own->is_chosen) span_open(thread->counter, &thread->chosen);
    } else if (own->span.depth) {
        span_close(thread->counter, &own->span);
        if (!own->span.depth) g_ptr_array_remove(thread->open, own);
        own->is_entry_counted &= own->span.depth != 0;
        if (own->is_chosen) span_close(thread->counter, &thread->chosen);
    } else {
        own->stray_ends++;
    }
}

static void on_batch(void *state, SimBatch *batch) {
    const ThreadRegions *thread = state;
    if (thread->regions->chosen) batch->is_excluded |= !thread->chosen.depth;
    span_counter_batch(thread->counter, batch);
}

// What is still open counts to the end of the thread.
static void on_thread_end(void *state) {
    g_autofree ThreadRegions *thread = state;
    credit_innermost(thread);
    count_open_entries(thread);
    g_ptr_array_unref(thread->open);
    span_counter_free(thread->counter);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->regions->lock);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, thread->by_name);
    for (ThreadRegion *own; g_hash_table_iter_next(&iterator, NULL, (void **)&own);) {
        own->region->entries += own->entries;
        own->region->outer_entries += own->outer_entries;
        keep_first_entry(own);
        own->region->first_entries += own->outer_entries != 0;
        sim_counts_add(&own->region->in_first_entries, &own->in_first_entry);
        own->region->own_instructions += own->own_instructions;
        own->region->stray_ends += own->stray_ends;
        own->region->left_open += own->span.depth;
        span_move_costs(&own->span, &own->region->costs);
        if (thread->identity->order > own->region->first_thread) continue;
        own->region->first_thread = thread->identity->order;
        own->region->rank_there = own->rank;
    }
    if (thread->regions->chosen)
        restricted_counts_add(&thread->regions->in_chosen, thread->identity,
                              &thread->chosen.costs.thread.counts);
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
    if (regions->has_too_many && !regions->collection->wants_parts)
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
    regions->collection->found.has_too_many_parts |= regions->has_too_many;
    regions->collection->found.failed_processes = regions->failed_processes;
    if (regions->chosen) restricted_counts_apply(&regions->in_chosen, result);
    return check_chosen_began(regions, error);
}

static const SimObserver *observe(Collection *collection, SpanDetail detail) {
    Regions *regions = g_new0(Regions, 1);
    g_mutex_init(&regions->lock);
    regions->settings.reports_failed_children = collection->wants_parts;
    regions->collection = collection;
    regions->detail = detail;
    regions->chosen = collection->regions;
    collection->found_regions = regions->all = g_ptr_array_new_with_free_func(program_region_free);
    regions->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    regions->observer = (SimObserver){
        .self = regions,
        .tool = {REGIONS_TOOL_NAME, &regions->settings, sizeof regions->settings},
        .receive = receive,
        .thread_begin = on_thread_begin,
        .batch = regions->chosen || span_detail_needs_batches(detail) ? on_batch : NULL,
        .message = on_message,
        .thread_end = on_thread_end,
    };
    return &regions->observer;
}

static const SimObserver *start(Collection *collection) {
    if (collection->wants_parts || (!collection->lists_regions && !collection->regions))
        return NULL;
    return observe(collection, (SpanDetail){0});
}

static const SimObserver *start_for_parts(Collection *collection) {
    g_assert(!collection->wants_parts || !collection->regions);
    return collection->wants_parts ? observe(collection, span_detail_of_parts(collection)) : NULL;
}

static void free_regions(void *self) {
    g_autofree Regions *regions = self;
    g_mutex_clear(&regions->lock);
    g_hash_table_unref(regions->by_name);
    g_ptr_array_unref(regions->all);
    restricted_counts_clear(&regions->in_chosen);
}

// Chosen regions narrow what the attribution counts, so they come before it in the table. Parts are
// narrowed by it, and come after.
const Collector regions_collector = {start, finish, free_regions};
const Collector region_parts_collector = {start_for_parts, finish, free_regions};
