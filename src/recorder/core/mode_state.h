// What a thread knows of its mode. core/modes.h explains the terms.
#pragma once

#include "trace/mode.h"

// How far apart a thread's checkpoints are. One costs a signal, which takes about 1% as long as two
// million instructions. They must also be close enough to find the start of a unit.
static inline uint64_t checkpoint_period(const SamplePlan *plan) {
    enum { LONGEST = 2 * 1000 * 1000, PER_UNIT = 4 };
    return plan->unit && plan->unit / PER_UNIT < LONGEST ? plan->unit / PER_UNIT : LONGEST;
}

typedef struct {
    uint32_t number, weight;
    uint64_t end; // in the run's progress; 0 before the first stratum
    uint64_t unit_start;
} Stratum;

typedef struct {
    ThreadMode mode;        // as the host was last told
    Stratum stratum;        // that it was last in
    uint64_t progress;      // of the run, at its last checkpoint
    uint64_t work_at_check; // its own, there
} ModeState;
