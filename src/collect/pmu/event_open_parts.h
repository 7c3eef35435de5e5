// What the files that open events share: event_open.c, event_probe.c, event_groups.c, refusal.c.
#pragma once

#include "collect/pmu/event_open.h"

#include <errno.h>

// A descriptor that is closed on exec, or minus the error's number. `leader` is a descriptor or -1.
int event_open(struct perf_event_attr attr, Place place, int leader);

// Opens it stopped, behind the leader that it needs if any, and closes it. 0 or the error's number.
int event_try(const EventEncoding *encoding, Place place);

// Intel works out its top-down events from the counter `slots`, and opens them only in a group
// that it leads (intel_pmu_hw_config in the kernel).
bool encoding_is_slots(const EventEncoding *encoding);
bool encoding_needs_slots(const EventEncoding *encoding);
struct perf_event_attr slots_leader_for(const EventEncoding *encoding);

// The PMU of IBS that would take this encoding's samples, or NULL. AMD's counters have no precise
// mode, so the kernel hands such events on (forward_event_to_ibs).
const Pmu *encoding_ibs_pmu(const EventEncoding *encoding);

static inline bool errno_is_denial(int cause) {
    return cause == EACCES || cause == EPERM;
}

// Why the kernel gave this error, and what to do. The caller frees both.
typedef struct {
    char *reason, *remedy;
} Refusal;

Refusal refusal_explain(const EventEncoding *encoding, Place place, int cause);
