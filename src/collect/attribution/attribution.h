// The observer behind `record`, regions and --only-in: it tells which part of a program the counts
// of a simulated run belong to. It asks the simulation for no more than its options need.
//
//     options.observer = attribution_observer(attribution);
//     result = simulation_run(&options, error);
//     attribution_finish(attribution, result, error);
#pragma once

#include "collect/attribution/regions.h"
#include "collect/patterns/patterns.h"
#include "engine/simulation.h"
#include "profile/profile.h"

// What these point to must outlive the Attribution.
typedef struct {
    const CpuModel *model;
    bool for_profile, with_paths, with_objects;
    bool (*samples_patterns)(uint64_t batch_number); // from patterns.h; NULL for no patterns
    // Count only within any of these regions and within any of these functions. NULL for
    // everywhere.
    char *const *regions, *const *functions;
    // 0 for the defaults: the call paths to store, and the rows of all threads that stay separate.
    uint32_t path_budget, thread_row_budget;
} AttributionOptions;

typedef struct Attribution Attribution;

Attribution *attribution_new(const AttributionOptions *given);
void attribution_free(Attribution *attribution);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attribution, attribution_free)

const SimObserver *attribution_observer(const Attribution *attribution);

// Restricts the result's counts to the regions and functions, and adds to its warnings. A name that
// the program does not have is an error.
bool attribution_finish(Attribution *attribution, SimResult *result, GError **error);

// Each Region that the program named, with its whole counts.
const GPtrArray *attribution_regions(const Attribution *attribution);

// Adds threads, code and costs to a profile that has its events, of which `events` says what they
// are. Call it once, while the SimResult lives.
void attribution_fill_profile(Attribution *attribution, Profile *profile, const SimEvent *events);
