// How events are sampled, and the perf_event_attr that says so to the kernel.
#pragma once

#include "collect/pmu/target.h"

typedef enum { CALL_PATHS_NONE, CALL_PATHS_FRAME_POINTERS, CALL_PATHS_DWARF } CallPaths;

typedef struct {
    uint64_t frequency_hz, period; // one or neither; an event's own terms come first
    bool strict_frequency;         // refuse a rate that the kernel does not allow
    CallPaths call_paths;
    uint32_t stack_bytes; // for CALL_PATHS_DWARF
    bool with_data;       // addresses, and latencies where the event has them
    unsigned ring_pages;  // a power of two, or 0 for the default
} SampleSettings;

// kernel.perf_event_max_sample_rate.
uint64_t sampling_max_frequency_hz(void);

bool sampling_is_spe(const EventEncoding *encoding);

// The rate may be above the kernel's limit, and the precision is as it was asked for.
struct perf_event_attr sampling_attr(const SampleSettings *settings, const EventEncoding *encoding,
                                     const Watched *watched);

// An event that counts nothing, but brings the records of mappings and threads.
struct perf_event_attr sampling_side_band_attr(const SampleSettings *settings,
                                               const Watched *watched, bool with_switches);
