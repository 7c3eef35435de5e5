// Open counters for a list of events, and their values: summed over threads, CPUs and kinds of
// core, and scaled where the kernel shared too few counters among them.
#pragma once

#include "collect/pmu/target.h"

typedef struct {
    uint64_t value;
    // How long the event was wanted, and how long it was counted. They differ if the value is
    // scaled. They also differ if a thread was on a kind of core that lacks the event, and scaling
    // cannot make up for that.
    uint64_t enabled_ns, running_ns;
    uint64_t elsewhere_ns; // the part of `enabled_ns` that was on such a core
    bool scaled;
    bool never_ran; // so there is no value
} CounterReading;

// Selects a part of an event's count. With every field 0, it selects the whole.
typedef struct {
    bool since_last_read;
    const Pmu *pmu;
    pid_t thread;
} CounterSlice;

typedef struct OpenCounters OpenCounters;

// `events` are negotiated HardwareEvents, and must outlive the result. Those that are unavailable
// are passed over. The counters are stopped, unless `watched` starts them at exec.
OpenCounters *counters_open(const GPtrArray *events, const Watched *watched, GError **error);
void counters_free(OpenCounters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OpenCounters, counters_free)

bool counters_start(OpenCounters *counters, GError **error);
bool counters_stop(OpenCounters *counters, GError **error);

// Fetches the values that counters_value() then gives.
bool counters_read(OpenCounters *counters, GError **error);
CounterReading counters_value(const OpenCounters *counters, guint event_index, CounterSlice slice);
