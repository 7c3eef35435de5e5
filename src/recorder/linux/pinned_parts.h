// Shared by the files that pin time:
//     pinned_clock.c     the clock, what reads it, and the timers that move it
//     pinned_waits.c     calls that wait for a limited time
//     pinned_io_uring.c  the same for io_uring, whose timeouts travel through shared memory
// Times of the pinned clock count nanoseconds from the start of the run.
#pragma once

#include "recorder/linux/pinned.h"

#include <time.h>

// Nanoseconds in the fraction of a second that each kind of argument has.
typedef enum { TIMESPEC = 1, TIMEVAL = 1000, MILLISECONDS = 1000000 } TimeUnit;

// A struct timeval has the same layout as a struct timespec.
uint64_t time_to_ns(struct timespec time, TimeUnit unit);
struct timespec time_from_ns(uint64_t ns, TimeUnit unit);
bool time_is_valid(struct timespec time, TimeUnit unit);
uint64_t real_clock_ns(int clock);

// These two take the recorder's lock.
uint64_t pinned_now(struct Thread *thread);
// How long it is until a deadline that the program has worked out from one of its clocks.
uint64_t pinned_time_until(struct Thread *thread, int clock, uint64_t deadline_ns);

// Which of the program's clocks a deadline is on, as its size tells.
int pinned_clock_of(uint64_t deadline_ns);
// The clock never goes back.
void pinned_advance_to(uint64_t due_ns);

// Handles any call, and pins it if it is a wait.
SyscallHandler pinned_wait;

SyscallHandler pinned_io_uring_setup, pinned_io_uring_register, pinned_io_uring_enter;
// After an mmap that succeeded, or before a munmap.
void pinned_io_uring_mapped(const Syscall *call, GuestAddress address);
void pinned_io_uring_unmapped(const Syscall *call);
// Moves the clock for each timeout that has expired since the last look.
void pinned_io_uring_catch_up(void);
