// What a thread knows of its mode. core/modes.h explains the terms.
#pragma once

#include "trace/mode.h"

// A checkpoint costs a signal, which is about 1% of the time that this many instructions take.
enum { CHECKPOINT_INSTRUCTIONS = 1 << 21 };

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
