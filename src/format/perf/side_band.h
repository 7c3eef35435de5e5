// The kernel's *side-band* records, which is perf's word for all that are no samples. They tell of
// mappings, threads and context switches, and of what was lost while recording.
#pragma once

#include "format/perf/events.h"
#include "format/spe/samples.h"

typedef struct {
    uint64_t lost_records;             // to a full ring, by the notices that came in between
    uint64_t lost_records_in_total;    // the same, by the kernel's own count at the end
    uint64_t dropped_samples;          // by the processor
    uint64_t throttles;                // times that the kernel paused sampling, as it took too long
    uint64_t aux_gaps, aux_collisions; // pieces of an AUX buffer, such as SPE's, that lack records
} PerfLosses;

// What the records change.
typedef struct {
    SampledSystem *system;
    SpeSamples *spe; // or NULL; only SPE needs to hear of context switches
    PerfLosses *losses;
} SideBandTargets;

// Applies one record. A type that is of no use is ignored. False if the body is too short for its
// fields.
bool perf_side_band_apply(SideBandTargets targets, const PerfEvent *event,
                          const struct perf_event_header *header, ByteCursor body);
