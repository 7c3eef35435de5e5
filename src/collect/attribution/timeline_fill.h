// Turns the logs of thread_intervals.h into a profile's timeline, thread by thread.
#pragma once

#include "collect/attribution/thread_intervals.h"

typedef struct TimelineFiller TimelineFiller;

// Gives the profile a timeline, whose terms are left to the caller; or returns NULL if nothing was
// counted. `threads` has every ThreadCosts.
TimelineFiller *timeline_filler_new(Profile *profile, const IntervalClock *clock,
                                    const CpuModel *model, const GPtrArray *threads);

// How to find the current thread's sites.
typedef struct {
    const CodeMap *code;
    uint32_t (*site)(void *self, uint32_t block, unsigned instruction);
    void *self;
} SiteFinder;

void timeline_filler_add_blocks(TimelineFiller *filler, ThreadCosts *costs, SiteFinder sites);

// `path_ids` has the profile's id for each of the tree's nodes, or 0.
void timeline_filler_add_paths(TimelineFiller *filler, PathTree *tree, const uint32_t *path_ids);

// Frees the filler.
void timeline_filler_finish(TimelineFiller *filler);
