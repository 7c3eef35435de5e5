// Turns the outcomes of a batch's misses into counts, and attributes them to instructions.
#pragma once

#include "model/cache/outcomes.h"

// One Miss is at most a second line's load and store, a miss in each level, and its prefetches.
enum { MAX_MISS_EVENTS = (3 + OUTCOME_EVENT_BITS) * BATCH_MAX_MISSES };

// Which events of the usual misses are attributed. Those of the few unusual ones always are.
typedef enum {
    ATTRIBUTE_NO_MISSES,
    ATTRIBUTE_CACHE_MISSES, // of the first level and the last, which are all that Cachegrind shows
    ATTRIBUTE_ALL_MISSES,
} MissAttribution;

// Adds to `counts`, writes at most MAX_MISS_EVENTS from `events` on, and returns their end.
typedef AttributedEvent *MissEventsPass(const Batch *batch, const MissOutcomes *outcomes,
                                        MissAttribution attribution, AttributedEvent *events,
                                        SimCounts *counts);
MissEventsPass IN_EACH_FORM(miss_events_count);
