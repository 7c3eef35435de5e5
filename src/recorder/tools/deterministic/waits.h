// The system calls that wait for a limited time. One that runs out moves the pinned clock to its
// deadline.
#pragma once

#include "recorder/tools/deterministic/clock.h"

enum { RELATIVE = -1000, NO_TIMEOUT = -1, TOO_FEW_EVENTS = 1 };

typedef struct {
    int argument; // or NO_TIMEOUT
    TimeUnit unit;
    int clock;    // of a deadline, or RELATIVE
    long expired; // the result when the time runs out, or TOO_FEW_EVENTS for one below argument 1
} TimedWait;

TimedWait timed_wait_of(const Syscall *call);
// Finds for how long the call may wait, which can be NO_TIME_LIMIT. Returns false if its time is
// unreadable or invalid.
bool timed_wait_length(const Syscall *call, uint64_t *length_ns);

// Makes any call, and pins it if it is a wait.
SyscallHandler pinned_wait;
