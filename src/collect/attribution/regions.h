// Counts the regions that a program names with misscope.h. It needs only marks, not batches.
#pragma once

#include "engine/observer.h"

#include <glib.h>

enum { REGIONS_MAX_NAMES = 10000 };

typedef struct {
    char *name;
    SimCounts counts; // over all threads; time in a region within itself counts once
    uint64_t entries;
    uint64_t stray_ends, left_open;
    size_t first_thread, place_there; // the eldest thread to name it, and how many it had named
} Region;

typedef struct Regions Regions;
typedef struct ThreadRegions ThreadRegions;

// `chosen` is NULL, or names ending with NULL. It must outlive the result.
Regions *regions_new(char *const *chosen);
void regions_free(Regions *regions);

// Different threads may call these at once.
ThreadRegions *thread_regions_new(Regions *regions, const SimThread *owner);
void thread_regions_mark(ThreadRegions *thread, const SimMark *mark);
bool thread_regions_in_chosen(const ThreadRegions *thread);

// Closes what is open at the thread's final counts, and frees it. Returns the counts within any
// chosen region.
SimCounts thread_regions_finish(ThreadRegions *thread, const SimCounts *final);

// After the run. Adds sentences on marks that did not pair up. A chosen name that never began is an
// error.
bool regions_finish(Regions *regions, GPtrArray *warnings, GError **error);

// After regions_finish: every Region, by the thread that names it and then by first use there.
const GPtrArray *regions_all(const Regions *regions);
