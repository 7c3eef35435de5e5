// The observer behind `record` and --only-in: it tells which instructions, functions and call paths
// the counts of a simulated run belong to. It counts by block while the program runs, and works out
// instructions and names afterwards.
//
// It leaves out the batches that an earlier observer has excluded. If it counts only within chosen
// functions, it tells the later observers which blocks those are (SimBatch.is_counted).
#pragma once

#include "collect/attribution/profile_fill.h"
#include "engine/simulation.h"

// What these point to must outlive the Attribution.
typedef struct {
    const CpuModel *model;
    bool for_profile, with_paths;
    bool may_sample_paths;          // see path_sample.h
    bool with_timeline, has_cycles; // its axis is the estimated time, if the run has that
    bool has_excluded_batches;
    bool has_gaps;          // between the batches of a thread
    char *const *functions; // count only within any of these; NULL for everywhere
    // 0 for the defaults: the call paths to store, and the rows of all threads that stay separate.
    uint32_t path_budget, thread_row_budget;
} AttributionOptions;

typedef struct Attribution Attribution;

// Its collector does this, and leaves the result in Collection.attribution.
Attribution *attribution_new(const AttributionOptions *given);
void attribution_free(Attribution *attribution);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attribution, attribution_free)

const SimObserver *attribution_observer(const Attribution *attribution);
CodeMap *attribution_code_map(const Attribution *attribution);

// Before the run: lets another collector add to the profile. Only one extension can have a
// `fill_thread`, and that one must call attribution_add_extra_counts() for every thread.
void attribution_extend(Attribution *attribution, ProfileExtension extension);

// Takes over the counts, and keeps them with the costs of the thread with this SimThread.order.
// Any host thread may call it, before or after that thread ends.
void attribution_add_extra_counts(Attribution *attribution, size_t thread_order, KeyCounts counts);

// Adds threads, code and costs to a profile that has its events, of which `events` says what they
// are. Call it once, while the SimResult lives.
void attribution_fill_profile(Attribution *attribution, Profile *profile, const SimEvent *events);

// The same for costs that another collector has counted in this run. It takes over their tables.
void attribution_fill_part(Attribution *attribution, ThreadCosts *costs, Profile *profile,
                           const SimEvent *events);
