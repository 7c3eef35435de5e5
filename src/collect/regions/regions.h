// Counts the regions that a program names with misscope.h. It needs no blocks: each message of the
// recorder's tool ends a batch, so the thread's counts at that moment are known. Only as parts
// (Collection.wants_parts) may regions need their costs by block.
//
// If Collection.regions chooses some, the run's counts become those within them, and every batch
// outside them is excluded for the observers that follow.
#pragma once

#include "collect/attribution/thread_costs.h"

#include <stddef.h>

enum { REGIONS_MAX_NAMES = 10000 };

// Collection.found_regions has them by the eldest thread that names each, and then by first use
// there.
typedef struct {
    char *name;
    ThreadCosts costs; // over all threads; time in a region within itself counts once
    uint64_t entries;
    uint64_t outer_entries;            // those that were not within itself
    _Atomic uint64_t entries_received; // by the L1 stage so far; only for parts
    uint64_t first_entries; // one for each thread that entered it; 0 for a harness's benchmark
    SimCounts in_first_entries;
    uint64_t own_instructions; // those run while no region that began later was open
    uint64_t stray_ends, left_open;
    size_t first_thread; // SimThread.order of the eldest thread to name it
    size_t rank_there;   // how many others that thread had named before
    char *failure;       // of a harness's benchmark: see MeasuredPart; or NULL
} ProgramRegion;

void program_region_free(void *region);
