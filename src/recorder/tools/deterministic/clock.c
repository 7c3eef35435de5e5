#include "recorder/tools/deterministic/clock.h"

#include "recorder/linux/sys.h"

// 2036-01-01: later than the files that the program will meet, and within 32 bits.
static const uint64_t start_date_ns = UINT64_C(2082758400) * NS_PER_S;
static const uint64_t start_uptime_ns = UINT64_C(1000) * NS_PER_S;
static const uint64_t never_ns = INT64_MAX;

enum { RATE_FACTOR = 16 };

const Tool *deterministic_self;
ClockRate pinned_rate;

static _Atomic uint64_t elapsed_ns, worked_ns;
static _Atomic bool was_read;

typedef struct {
    long call, id;
    uint64_t due_ns, real_due_ns; // elapsed, and by the real monotonic clock; 0 if not armed
    uint64_t interval_ns;
} PinnedTimer;

static PinnedTimer timers[4096];
static _Atomic unsigned timer_count;
static void (*_Atomic catch_up_with_timeouts)(void);

uint64_t time_to_ns(struct timespec time, TimeUnit unit) {
    if ((uint64_t)time.tv_sec >= never_ns / NS_PER_S) return never_ns;
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec * unit;
}

struct timespec time_from_ns(uint64_t ns, TimeUnit unit) {
    return (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S / unit)};
}

bool time_is_valid(struct timespec time, TimeUnit unit) {
    return time.tv_sec >= 0 && (uint64_t)time.tv_nsec < NS_PER_S / unit;
}

uint64_t real_clock_ns(int clock) {
    struct timespec now = {0};
    SYS(SYS_clock_gettime, clock, &now);
    return time_to_ns(now, 1);
}

uint64_t pinned_elapsed_ns(void) {
    return elapsed_ns;
}

bool pinned_clock_was_read(void) {
    return atomic_exchange(&was_read, false);
}

void pinned_advance_to(uint64_t due_ns) {
    uint64_t now = elapsed_ns;
    while (now < due_ns && !atomic_compare_exchange_weak(&elapsed_ns, &now, due_ns)) {
    }
}

static void follow_timers(void) {
    uint64_t now = real_clock_ns(CLOCK_MONOTONIC);
    recorder_lock();
    for (PinnedTimer *timer = timers; timer < timers + timer_count; timer++) {
        if (!timer->real_due_ns || now < timer->real_due_ns) continue;
        uint64_t interval = timer->interval_ns;
        uint64_t late = interval ? (now - timer->real_due_ns) / interval * interval : 0;
        pinned_advance_to(timer->due_ns + late);
        timer->due_ns += late + interval;
        timer->real_due_ns = interval ? timer->real_due_ns + late + interval : 0;
    }
    recorder_unlock();
}

void pinned_count_work(Thread *thread) {
    DeterministicThread *own = deterministic_thread(thread);
    uint64_t work = thread_work(thread) - own->counted_work;
    if (pinned_rate == CLOCK_RATE_SLOW) work -= work % RATE_FACTOR;
    own->counted_work += work;
    uint64_t ns = pinned_rate == CLOCK_RATE_FAST   ? work * RATE_FACTOR
                  : pinned_rate == CLOCK_RATE_SLOW ? work / RATE_FACTOR
                                                   : work;
    worked_ns += ns;
    elapsed_ns += ns;
}

// Runs at the other rates only count instructions, and so get up to 30 times as far in a second as
// a simulation does. The fast rate has to outdo that. Short waits are left alone, since they pace a
// program and do not end its work.
uint64_t pinned_scale_timer(uint64_t length_ns) {
    enum { SHORTEST_NS = NS_PER_S / 10, FAST_DIVISOR = 128, SLOW_FACTOR = 4 };
    if (pinned_rate == CLOCK_RATE_USUAL || length_ns < SHORTEST_NS ||
        length_ns > never_ns / SLOW_FACTOR / 2)
        return length_ns;
    return pinned_rate == CLOCK_RATE_FAST ? length_ns / FAST_DIVISOR : length_ns * SLOW_FACTOR;
}

void pinned_note_uses(Thread *thread, unsigned count) {
    static _Atomic unsigned told;
    for (; count && told < CLOCK_USES_TO_MEASURE; count--, told++)
        tool_send(deterministic_self, thread, &(ClockUseMessage){0}, sizeof(ClockUseMessage));
}

void pinned_set_catch_up(void (*catch_up)(void)) {
    catch_up_with_timeouts = catch_up;
}

uint64_t pinned_now(Thread *thread) {
    atomic_store_explicit(&was_read, true, memory_order_relaxed);
    pinned_count_work(thread);
    if (timer_count) follow_timers();
    if (catch_up_with_timeouts) catch_up_with_timeouts();
    return elapsed_ns;
}

uint64_t pinned_uptime_ns(Thread *thread) {
    return start_uptime_ns + pinned_now(thread);
}

PinnedClock pinned_clock_save(void) {
    return (PinnedClock){elapsed_ns, worked_ns};
}

void pinned_clock_restore(PinnedClock clock) {
    elapsed_ns = clock.elapsed_ns;
    worked_ns = clock.worked_ns;
}

uint64_t pinned_read_clock(Thread *thread, int clock) {
    uint64_t elapsed = pinned_now(thread);
    if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        return worked_ns;
    bool is_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                   clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
    return (is_date ? start_date_ns : start_uptime_ns) + elapsed;
}

uint64_t pinned_time_until(Thread *thread, int clock, uint64_t deadline_ns) {
    return deadline_ns - min_u64(deadline_ns, pinned_read_clock(thread, clock));
}

int pinned_clock_of(uint64_t deadline_ns) {
    return deadline_ns > start_date_ns / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

void pinned_set_timer(Thread *thread, long call, long id, uint64_t length_ns, uint64_t interval_ns,
                      uint64_t real_start_ns) {
    uint64_t now = pinned_now(thread);
    recorder_lock();
    PinnedTimer *found = NULL;
    for (PinnedTimer *timer = timers; timer < timers + timer_count; timer++)
        if ((timer->call == call && timer->id == id) || (!found && !timer->real_due_ns))
            found = timer;
    if (!found && timer_count < COUNT_OF(timers)) found = &timers[timer_count++];
    if (found)
        *found = (PinnedTimer){call, id, now + length_ns, length_ns ? real_start_ns + length_ns : 0,
                               interval_ns};
    recorder_unlock();
}

bool pinned_has_timers(void) {
    return timer_count;
}
