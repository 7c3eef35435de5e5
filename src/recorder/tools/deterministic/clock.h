// The pinned clock of a process, and the timers that move it.
//
// The clock advances by a nanosecond for each instruction of any of the process's threads, and
// jumps to the deadline of a wait or a timer that has run out. Waits and timers still take real
// time. Times of the pinned clock count nanoseconds from the start of the run.
//
// At the fast rate an instruction takes 16 ns, and at the slow one 1/16. Harnesses raise their
// iterations by up to ten times in a step, so a smaller factor could change nothing.
#pragma once

#include "recorder/tool.h"
#include "recorder/tools/deterministic/member.h"
#include "recorder/tools/deterministic/protocol.h"

#include <time.h>

// The tool's own record, which tool.c sets before anything else.
extern const Tool *deterministic_self;

extern ClockRate pinned_rate;

typedef struct {
    uint64_t counted_work; // the part of thread_work() that is on the clock already
    uint64_t random_state;
    uint64_t child_random_state; // for the thread or process that it is about to start
    Member member;
} DeterministicThread;

static inline DeterministicThread *deterministic_thread(const Thread *thread) {
    return tool_thread_state(deterministic_self, thread);
}

static inline Member *member_of(const Thread *thread) {
    return &deterministic_thread(thread)->member;
}

enum { NS_PER_S = 1000000000 };
#define NO_TIME_LIMIT UINT64_MAX

// Nanoseconds in the fraction of a second that each kind of argument has.
typedef enum { TIMESPEC = 1, TIMEVAL = 1000, MILLISECONDS = 1000000 } TimeUnit;

// A struct timeval has the same layout as a struct timespec.
uint64_t time_to_ns(struct timespec time, TimeUnit unit);
struct timespec time_from_ns(uint64_t ns, TimeUnit unit);
bool time_is_valid(struct timespec time, TimeUnit unit);
uint64_t real_clock_ns(int clock);

// Puts the instructions that the thread has run since the last time on the clock.
void pinned_count_work(Thread *thread);
// The time as far as it has been counted, with no regard to timers.
uint64_t pinned_elapsed_ns(void);
// Whether the program has asked for the time since the last call.
bool pinned_clock_was_read(void);
// The clock never goes back.
void pinned_advance_to(uint64_t due_ns);

// A program may also work until an alarm goes off. That takes real time, so the other rates
// change its length. This gives the length to use.
uint64_t pinned_scale_timer(uint64_t length_ns);

// Tells the host that the program has read a clock, or with CLOCK_USES_TO_MEASURE, set a timer.
void pinned_note_uses(Thread *thread, unsigned count);

// For timeouts that expire without a system call: before each reading of the clock, `catch_up` is
// called to advance it for them.
void pinned_set_catch_up(void (*catch_up)(void));

// The next five take the recorder's lock.

uint64_t pinned_now(Thread *thread);
uint64_t pinned_uptime_ns(Thread *thread);
// What the program's clock with this id shows.
uint64_t pinned_read_clock(Thread *thread, int clock);
// How long it is until a deadline that the program has worked out from one of its clocks.
uint64_t pinned_time_until(Thread *thread, int clock, uint64_t deadline_ns);

// A timer is known by the system call that sets it, and its id there. A length of 0 disarms it.
// `real_start_ns` is the real monotonic clock from just before the kernel armed it.
void pinned_set_timer(Thread *thread, long call, long id, uint64_t length_ns, uint64_t interval_ns,
                      uint64_t real_start_ns);
bool pinned_has_timers(void);

// Which of the program's clocks a deadline is on, as its size tells.
int pinned_clock_of(uint64_t deadline_ns);

// What the clock keeps across an exec.
typedef struct {
    uint64_t elapsed_ns;
    uint64_t worked_ns; // without the jumps: the process's CPU time
} PinnedClock;

PinnedClock pinned_clock_save(void);
void pinned_clock_restore(PinnedClock clock);
