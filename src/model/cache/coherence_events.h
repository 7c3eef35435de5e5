// Turns what the directory has found of a batch's shared accesses into counts.
//
// A stale access is a coherence miss if the core's own first level or L2 had the line. It then
// counts as a miss of both, and as a hit of the last level. Any other has missed them anyway.
#pragma once

#include "model/cache/outcomes.h"

// One access is at most a coherence miss, a miss of two levels, and its cycles.
enum { MAX_COHERENCE_EVENTS = 4 * BATCH_MAX_MISSES };

// Sets SHARED_IS_MISS, and takes the stall away from stale accesses that do not get it. Adds to
// `counts`, writes events from `events` on, and returns their end.
AttributedEvent *coherence_events_count(Batch *batch, const MissOutcomes *outcomes,
                                        uint32_t line_bytes, bool is_timed, AttributedEvent *events,
                                        SimCounts *counts);

// Whether the access missed the core's own first-level cache, whatever other cores did.
bool shared_access_has_miss(const Batch *batch, const SharedAccess *shared, uint32_t line_bytes);
