// Which events to open for those that were asked for. Some get twins: the same event in user mode
// or in the kernel alone.
#pragma once

#include "collect/pmu/counting.h"

// One of the Counts' events: the sum of one or two counted events.
typedef struct {
    const HardwareEvent *event;
    guint first, count; // in CounterPlan.counted
} PlannedRow;

typedef struct {
    const CountingOptions *options;
    GPtrArray *counted; // HardwareEvent
    GPtrArray *twins;   // owns those that were made here
    GArray *rows;       // PlannedRow: the events asked for, then the twins
} CounterPlan;

// Fails if the kernel's refusals leave nothing to count; the plan must be cleared even then.
// `options` must outlive it.
bool counter_plan_init(CounterPlan *plan, const CountingOptions *options, GError **error);
void counter_plan_clear(CounterPlan *plan);
