// Open counters for a list of events, and their values: summed over threads, CPUs and kinds of
// core, and scaled where the kernel shared too few counters among them.
#pragma once

#include "collect/pmu/target.h"

typedef struct {
    uint64_t value;
    // It was wanted for the first, and counted for the second. They differ if it is scaled, and
    // also if a thread was on a kind of core that lacks the event, for which nothing can make up.
    uint64_t enabled_ns, running_ns;
    uint64_t elsewhere_ns; // that last part of `enabled_ns`
    bool scaled;
    bool never_ran; // so there is no value
} Reading;

// A part of an event's count. All zero is the whole.
typedef struct {
    bool since_last_read;
    const Pmu *pmu;
    pid_t thread;
} Slice;

typedef struct Counters Counters;

// `events` are probed HardwareEvents, and must outlive the result. Those that are unavailable are
// passed over. The counters are stopped, unless `watched` starts them at exec.
Counters *counters_open(const GPtrArray *events, const Watched *watched, GError **error);
void counters_free(Counters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counters, counters_free)

bool counters_start(Counters *counters, GError **error);
bool counters_stop(Counters *counters, GError **error);

// Fetches the values that counters_value() then gives.
bool counters_read(Counters *counters, GError **error);
Reading counters_value(const Counters *counters, guint event_index, Slice slice);
