// Tells which misses a processor's stream and stride prefetchers would have asked for in time.
//
// It fills no cache, so it changes what a miss costs and never whether it is counted.
#pragma once

#include "model/cache/outcomes.h"

typedef PrefetchOutcome Prefetched;
#define PREFETCHED_IN_STREAM PREFETCHED_FROM_MEMORY

// Both tables are direct-mapped. The first has several entries for each miss that a stream looks
// back over, so that those seldom collide.
enum { PREFETCHER_RECENT_LINES = 256, PREFETCHER_STRIDES = 64 };

typedef struct {
    uint32_t line_bytes, reach_bytes;
    unsigned line_shift;
    uint64_t miss_count;
    struct RecentLine {
        uint64_t line, miss_count; // when it last missed
    } recent_lines[PREFETCHER_RECENT_LINES];
    struct SiteStride {
        uint32_t site_key;
        uint64_t address; // of its last miss
        int64_t stride;   // from the one before
    } strides[PREFETCHER_STRIDES];
} Prefetcher;

// The prefetcher is all zeros before this.
void prefetcher_init(Prefetcher *prefetcher, const CpuModel *model);

// Shows it the next miss. Returns whether, and how, it had prefetched that line.
Prefetched prefetcher_train(Prefetcher *prefetcher, const Miss *miss, uint32_t site_key);
