// One run of the engine, with the observers of every collector that has a part in it. All of
// measure/'s simulated runs go through here.
#pragma once

#include "collect/common/collector.h"

typedef struct {
    Collection collection; // with what the collectors have left in it
    SimResult *result;

    // Private.
    const Collector *collectors[SIM_MAX_OBSERVERS];
    const SimObserver *observers[SIM_MAX_OBSERVERS + 1];
    size_t count;
} CollectedRun;

// Errors are those of simulation_run(), and those of the collectors.
CollectedRun *collected_run(const Collection *collection, GError **error);

void collected_run_free(CollectedRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CollectedRun, collected_run_free)
