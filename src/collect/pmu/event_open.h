// The call of perf_event_open, and the rules of particular PMUs that every caller must follow.
#pragma once

#include "collect/pmu/event.h"

#include <sys/types.h>

// Where an event counts, as perf_event_open takes it.
typedef struct {
    pid_t thread; // 0 for the caller, -1 for whatever runs on `cpu`
    int cpu;      // -1 for any
} EventScope;

// Returns a descriptor that is closed on exec, or minus the error's number. `leader` is the
// descriptor of the group's leader, or -1.
int event_open(struct perf_event_attr attr, EventScope scope, int leader);

// Opens the event stopped, behind the leader that it needs if any, and closes it again. Returns 0
// or the error's number.
int event_try(const EventEncoding *encoding, EventScope scope);

// Intel works out its top-down events from the counter `slots`, and opens them only in a group
// that it leads (intel_pmu_hw_config in the kernel).
bool encoding_is_slots(const EventEncoding *encoding);
bool encoding_needs_slots(const EventEncoding *encoding);
struct perf_event_attr slots_leader_for(const EventEncoding *encoding);

// The PMU of IBS that would take this encoding's samples, or NULL. AMD's counters have no precise
// mode, so the kernel hands such events on (forward_event_to_ibs).
const Pmu *encoding_ibs_pmu(const EventEncoding *encoding);

// An event that counts nothing, needs no counter, and may be opened by anyone who may open any.
struct perf_event_attr dummy_event_attr(void);

// Whether this kernel knows all that the attr asks for, for the calling thread.
bool kernel_accepts(struct perf_event_attr attr);

// The limit on open files is raised as events need it. This puts it back, in a child that is about
// to run the user's program.
void hardware_event_restore_file_limit(void);
