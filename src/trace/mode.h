// A run that *switches modes* simulates only parts of the program: a window that the host opens and
// closes, or a sample. In between, threads only count their instructions, which is much faster.
// Each thread tells the host of each change of its mode, with an EVENT_MODE.
//
//     the window   closed          warming     open                       warming     closed
//     a thread     counts          traces      traces, weight 1           traces      counts
//
// A sample is taken within the window. The run's *progress* is divided into *strata*, and one
// *unit* at a random place in each is measured, after a warm-up. It stands for its whole stratum,
// so its weight is the stratum's length over its own:
//
//     stratum      0, measured whole |    1    |      2       |          3          |
//     a thread     ==================|..--==...|.......--==...|.--==................|
//                                     . counts   - warms up   = is measured
//
// The second quarter of each warm-up is a *probe*. It adds nothing to the result, but shows how
// much more the models miss when they are colder.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { WINDOW_CLOSED, WINDOW_WARMING, WINDOW_OPEN } WindowState;

// Until its first EVENT_MODE, a thread's mode is all zeros.
typedef struct {
    uint32_t traces;    // it writes records of its blocks, and does not count them itself
    uint32_t in_window; // its instructions are a part of the result
    uint32_t weight;    // how many times each of its other events counts; 0 for not at all
    uint32_t stratum;   // while it has a weight, and in a probe
} ThreadMode;

typedef struct {
    ThreadMode mode;
    uint64_t syscalls; // SlotControl.syscalls at this point
} ModeEvent;

// Lengths are in instructions. All zeros means that there is no sample.
typedef struct {
    uint64_t first_stratum, warm_up, unit;
    uint32_t max_weight; // the strata grow until they are this many units long
} SamplePlan;

// Where the probe begins and ends, from the start of the warm-up.
static inline uint64_t sample_probe_start(const SamplePlan *plan) {
    return plan->warm_up / 4;
}

static inline uint64_t sample_probe_end(const SamplePlan *plan) {
    return plan->warm_up / 2;
}

// A call that was pending when the thread began to trace. An EVENT_PENDING_CALLS lists some, the
// innermost first, and all of them come before the EVENT_MODE.
typedef struct {
    uint64_t
        block_id;  // of a block that has just the call; or 0 for the entry of a signal's handler
    uint64_t slot; // where its return address is
} PendingCall;

// As many as fit in the usual stack of 8 MiB.
enum { MAX_PENDING_CALLS = 1 << 19 };
