// Simulates an excerpt again on a new core, with a change or without.
//
// An excerpt is far too short to fill the lower caches. So before it starts, each of its lines and
// pages is put where it would be by then. That is drawn from the reuse distances which its first
// user has had over the whole run, scaled by how much the change shrinks the data.
#pragma once

#include "collect/patterns/excerpts.h"
#include "trace/record.h"

typedef struct {
    const CpuModel *model;
    Sites *sites;
    const Excerpt *excerpt;
    uint32_t block_count;      // of the excerpt's, from its first
    const GArray *accesses;    // ExcerptAccess, at their addresses under the change
    const GArray *huge_ranges; // AddressRange, as core_set_huge_ranges() takes them
    // What the change makes of the distances between two uses, in lines and in pages.
    double line_factor, page_factor;
    const GArray *prefetched;   // sites, as uint32_t; or NULL
    uint32_t prefetch_distance; // in accesses of the same site
} RerunPlan;

typedef struct {
    uint32_t runs, stall_cycles;
} SiteResult;

// Of the excerpt's last part. What comes before only warms the models.
typedef struct {
    double cycles;
    SiteResult *sites; // by id; the caller frees it
} RerunResult;

RerunResult rerun(const RerunPlan *plan);
