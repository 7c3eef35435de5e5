// A group of equal execution units, such as the adders or the load ports.
//
// Units are taken in the order of entry, not of starting, so an instruction that waits for its
// operands holds up no other. That gives the right rate, but misses what a real core loses because
// it assigns each instruction to one unit early, and two that are ready together may share it. That
// loss is added as a mean wait, which grows with how busy the units are.
#pragma once

#include "model/timing/times.h"

typedef struct {
    Times free;     // when the next can start
    float last_use; // when the last entered the ideal machine
    float gap;      // the recent mean from one to the next there
} UnitGroup;

// The mean wait if other instructions kept the units busy all the time. A chain of additions slows
// by about this much, in proportion, when unrelated ones are mixed in.
#define FULL_CONTENTION_CYCLES 0.75F
enum { UNIT_GAP_USES = 16 }; // that the mean gap rests on

// Returns when the instruction starts, if its operands are ready at `ready`. It holds a unit for
// `interval`, and its result takes `latency`.
static inline Times unit_group_start(UnitGroup *group, Times entered, Times ready, float interval,
                                     float latency) {
    const Times turn = later(group->free, entered);
    group->free = turn + interval;
    group->gap += (entered[IDEAL] - group->last_use - group->gap) / UNIT_GAP_USES;
    group->last_use = entered[IDEAL];
    // A chain of dependent instructions does not get in its own way.
    const float busy = group->gap > interval ? interval / group->gap : 1;
    const float others = busy - interval / (latency > interval ? latency : interval);
    return later(turn, ready) + (others > 0 ? FULL_CONTENTION_CYCLES * others : 0);
}
