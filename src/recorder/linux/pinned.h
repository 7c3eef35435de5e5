// What a deterministic run pins: clocks, random bytes and the size of the machine.
//
// A process's clock advances by a nanosecond for each instruction of any of its threads, and jumps
// to the deadline of a wait or a timer that has run out. Waits and timers still take real time.
#pragma once

#include "recorder/linux/syscalls.h"

// Takes the place of syscall_handle.
SyscallHandler pinned_syscall;

uint64_t pinned_random(struct Thread *thread);
void pinned_fill_random(struct Thread *thread, GuestAddress start, uint64_t size_bytes);

// In pinned_clock.c.

typedef struct {
    uint64_t elapsed_ns, worked_ns;
} PinnedClock;

enum { NS_PER_S = 1000000000 };

PinnedClock pinned_clock_save(struct Thread *thread);
void pinned_clock_restore(PinnedClock clock);
uint64_t pinned_uptime_ns(struct Thread *thread);

// Handles any call, pinning it if it is about time. pinned_parts.h says which file does what.
SyscallHandler pinned_clock_syscall;
