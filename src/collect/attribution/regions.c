#include "collect/attribution/regions.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/suggest.h"

#include <string.h>

enum { NAME_BYTES = 63, MAX_WARNINGS = 5 };

struct Regions {
    GMutex lock;
    char *const *chosen;
    GPtrArray *all;
    GHashTable *by_name;
    bool has_too_many;
};

// Adds up the counts while at least one of several nested spans is open.
typedef struct {
    uint64_t depth;
    SimCounts counts; // less those at the opening, while it is open
} Span;

typedef struct {
    Region *region;
    size_t place;
    bool is_chosen;
    Span span;
    uint64_t entries, stray_ends;
} ThreadRegion;

struct ThreadRegions {
    Regions *regions;
    size_t order;
    GHashTable *by_name; // ThreadRegion
    Span chosen;
};

static void span_open(Span *span, const SimCounts *now) {
    if (span->depth++) return;
    for (int event = 0; event < SIM_PRIMARY_COUNT; event++)
        span->counts.of[event] -= now->of[event];
}

static void span_close(Span *span, const SimCounts *now) {
    if (!--span->depth) sim_counts_add(&span->counts, now);
}

static void region_free(void *region) {
    g_free(((Region *)region)->name);
    g_free(region);
}

Regions *regions_new(char *const *chosen) {
    Regions *regions = g_new0(Regions, 1);
    g_mutex_init(&regions->lock);
    regions->chosen = chosen;
    regions->all = g_ptr_array_new_with_free_func(region_free);
    regions->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return regions;
}

void regions_free(Regions *regions) {
    g_mutex_clear(&regions->lock);
    g_hash_table_unref(regions->by_name);
    g_ptr_array_unref(regions->all);
    g_free(regions);
}

static bool is_chosen(const Regions *regions, const char *name) {
    for (char *const *chosen = regions->chosen; chosen && *chosen; chosen++)
        if (strncmp(*chosen, name, NAME_BYTES) == 0) return true;
    return false;
}

// NULL for a new name past the limit.
static Region *region_named(Regions *regions, const char *name) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&regions->lock);
    Region *region = g_hash_table_lookup(regions->by_name, name);
    if (region) return region;
    if (regions->all->len >= REGIONS_MAX_NAMES && !is_chosen(regions, name)) {
        regions->has_too_many = true;
        return NULL;
    }
    region = g_new0(Region, 1);
    region->name = g_strdup(name);
    region->first_thread = SIZE_MAX;
    g_ptr_array_add(regions->all, region);
    g_hash_table_insert(regions->by_name, region->name, region);
    return region;
}

ThreadRegions *thread_regions_new(Regions *regions, const SimThread *owner) {
    ThreadRegions *thread = g_new0(ThreadRegions, 1);
    thread->regions = regions;
    thread->order = owner->order;
    thread->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return thread;
}

static ThreadRegion *thread_region_named(ThreadRegions *thread, const char *name) {
    ThreadRegion *own = g_hash_table_lookup(thread->by_name, name);
    Region *region = own ? NULL : region_named(thread->regions, name);
    if (!region) return own;
    own = g_new0(ThreadRegion, 1);
    own->region = region;
    own->place = g_hash_table_size(thread->by_name);
    own->is_chosen = is_chosen(thread->regions, name);
    g_hash_table_insert(thread->by_name, region->name, own);
    return own;
}

void thread_regions_mark(ThreadRegions *thread, const SimMark *mark) {
    ThreadRegion *own = thread_region_named(thread, mark->name);
    if (!own) return;
    if (mark->kind == MARK_REGION_BEGIN) {
        own->entries++;
        span_open(&own->span, mark->counts);
        if (own->is_chosen) span_open(&thread->chosen, mark->counts);
    } else if (own->span.depth) {
        span_close(&own->span, mark->counts);
        if (own->is_chosen) span_close(&thread->chosen, mark->counts);
    } else {
        own->stray_ends++;
    }
}

bool thread_regions_in_chosen(const ThreadRegions *thread) {
    return thread->chosen.depth > 0;
}

SimCounts thread_regions_finish(ThreadRegions *thread, const SimCounts *final) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->regions->lock);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, thread->by_name);
    for (ThreadRegion *own; g_hash_table_iter_next(&iterator, NULL, (void **)&own);) {
        if (own->span.depth) sim_counts_add(&own->span.counts, final);
        sim_counts_add(&own->region->counts, &own->span.counts);
        own->region->entries += own->entries;
        own->region->stray_ends += own->stray_ends;
        own->region->left_open += own->span.depth;
        if (thread->order > own->region->first_thread) continue;
        own->region->first_thread = thread->order;
        own->region->place_there = own->place;
    }
    SimCounts chosen = thread->chosen.counts;
    if (thread->chosen.depth) sim_counts_add(&chosen, final);
    g_hash_table_unref(thread->by_name);
    g_free(thread);
    return chosen;
}

const GPtrArray *regions_all(const Regions *regions) {
    return regions->all;
}

static void add_warnings(const Regions *regions, GPtrArray *warnings) {
    guint limit = warnings->len + MAX_WARNINGS;
    for (guint i = 0; i < regions->all->len && warnings->len < limit; i++) {
        const Region *region = regions->all->pdata[i];
        if (region->stray_ends)
            g_ptr_array_add(warnings, g_strdup_printf("region '%s' was ended in a thread where it "
                                                      "was not open; that end is ignored",
                                                      region->name));
        if (region->left_open)
            g_ptr_array_add(warnings, g_strdup_printf("region '%s' was not ended; it counts to the "
                                                      "end of its thread",
                                                      region->name));
    }
    if (regions->has_too_many)
        g_ptr_array_add(warnings, g_strdup_printf("the program names more than %d regions; the "
                                                  "later ones are left out",
                                                  REGIONS_MAX_NAMES));
}

// The order in which they were met depends on which thread's ring was read first.
static int compare_first_use(const void *left, const void *right) {
    const Region *a = *(Region *const *)left, *b = *(Region *const *)right;
    return a->first_thread != b->first_thread ? COMPARE(a->first_thread, b->first_thread)
                                              : COMPARE(a->place_there, b->place_there);
}

bool regions_finish(Regions *regions, GPtrArray *warnings, GError **error) {
    g_ptr_array_sort(regions->all, compare_first_use);
    add_warnings(regions, warnings);
    g_autoptr(GPtrArray) begun = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (guint i = 0; i < regions->all->len; i++) {
        const Region *region = regions->all->pdata[i];
        if (region->entries) g_ptr_array_add(begun, region->name);
    }
    for (char *const *chosen = regions->chosen; chosen && *chosen; chosen++) {
        g_autofree char *name = g_strndup(*chosen, NAME_BYTES);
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
