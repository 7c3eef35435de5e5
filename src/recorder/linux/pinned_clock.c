// The clocks and timers of a deterministic run, as pinned.h describes them.
#include "recorder/linux/pinned_parts.h"

#include "recorder/linux/sys.h"
#include "recorder/recorder.h"
#include "recorder/thread.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/timex.h>

// 2036-01-01: later than the files that the program will meet, and within 32 bits.
static const uint64_t start_date_ns = UINT64_C(2082758400) * NS_PER_S;
static const uint64_t start_uptime_ns = UINT64_C(1000) * NS_PER_S;
static const uint64_t never_ns = INT64_MAX;

static _Atomic uint64_t elapsed_ns, worked_ns;

typedef struct {
    long call, id;
    uint64_t due_ns, real_due_ns; // elapsed, and by the real monotonic clock; 0 if not armed
    uint64_t interval_ns;
} Timer;

static Timer timers[4096];
static _Atomic unsigned timer_count;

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

void pinned_advance_to(uint64_t due_ns) {
    uint64_t now = elapsed_ns;
    while (now < due_ns && !atomic_compare_exchange_weak(&elapsed_ns, &now, due_ns)) {
    }
}

static void follow_timers(void) {
    uint64_t now = real_clock_ns(CLOCK_MONOTONIC);
    recorder_lock();
    for (Timer *timer = timers; timer < timers + timer_count; timer++) {
        if (!timer->real_due_ns || now < timer->real_due_ns) continue;
        uint64_t interval = timer->interval_ns;
        uint64_t late = interval ? (now - timer->real_due_ns) / interval * interval : 0;
        pinned_advance_to(timer->due_ns + late);
        timer->due_ns += late + interval;
        timer->real_due_ns = interval ? timer->real_due_ns + late + interval : 0;
    }
    recorder_unlock();
}

static void charge_work(Thread *thread) {
    uint64_t work = thread_work(thread) - thread->work_charged;
    thread->work_charged += work;
    worked_ns += work;
    elapsed_ns += work;
}

uint64_t pinned_now(Thread *thread) {
    charge_work(thread);
    if (timer_count) follow_timers();
    pinned_io_uring_catch_up();
    return elapsed_ns;
}

uint64_t pinned_uptime_ns(Thread *thread) {
    return start_uptime_ns + pinned_now(thread);
}

PinnedClock pinned_clock_save(Thread *thread) {
    charge_work(thread);
    return (PinnedClock){elapsed_ns, worked_ns};
}

void pinned_clock_restore(PinnedClock clock) {
    elapsed_ns = clock.elapsed_ns;
    worked_ns = clock.worked_ns;
}

static uint64_t read_clock(Thread *thread, int clock) {
    uint64_t elapsed = pinned_now(thread);
    if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        return worked_ns;
    bool is_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                   clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
    return (is_date ? start_date_ns : start_uptime_ns) + elapsed;
}

uint64_t pinned_time_until(Thread *thread, int clock, uint64_t deadline_ns) {
    return deadline_ns - min_u64(deadline_ns, read_clock(thread, clock));
}

int pinned_clock_of(uint64_t deadline_ns) {
    return deadline_ns > start_date_ns / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

static void write_time(GuestAddress to, uint64_t ns, TimeUnit unit) {
    struct timespec time = time_from_ns(ns, unit);
    if (to) guest_write(to, &time, sizeof time);
}

// Replaces what the kernel answered.
static long pin_reading(const Syscall *call, long result) {
    enum { NS_PER_TICK = NS_PER_S / 100 };
    Thread *thread = call->thread;
    const uint64_t *a = call->arguments;
    switch (call->number) {
    case SYS_clock_gettime:
        write_time(a[1], read_clock(thread, (int)a[0]), TIMESPEC);
        return result;
    case SYS_gettimeofday:
        write_time(a[0], read_clock(thread, CLOCK_REALTIME), TIMEVAL);
        return result;
    case SYS_time:
        result = (long)(read_clock(thread, CLOCK_REALTIME) / NS_PER_S);
        if (a[0]) guest_write(a[0], &result, sizeof result);
        return result;
    case SYS_times:
        result = (long)(pinned_uptime_ns(thread) / NS_PER_TICK);
        if (a[0])
            guest_write(a[0], &(struct tms){.tms_utime = (clock_t)(worked_ns / NS_PER_TICK)},
                        sizeof(struct tms));
        return result;
    case SYS_getrusage:
        guest_write(a[1], &(struct rusage){0}, sizeof(struct rusage));
        if ((int)a[0] != RUSAGE_CHILDREN)
            write_time(a[1], read_clock(thread, CLOCK_PROCESS_CPUTIME_ID), TIMEVAL);
        return result;
    case SYS_wait4:
    case SYS_waitid: { // what the child has used
        GuestAddress usage = a[call->number == SYS_wait4 ? 3 : 4];
        if (usage) guest_write(usage, &(struct rusage){0}, sizeof(struct rusage));
        return result;
    }
    case SYS_adjtimex:
    case SYS_clock_adjtime: {
        GuestAddress state = a[call->number == SYS_clock_adjtime];
        int status = 0;
        guest_read(&status, state + offsetof(struct timex, status), sizeof status);
        write_time(state + offsetof(struct timex, time), read_clock(thread, CLOCK_REALTIME),
                   status & STA_NANO ? TIMESPEC : TIMEVAL);
        return result;
    }
    default:
        return result;
    }
}

static void note_timer(Thread *thread, long call, long id, uint64_t length_ns, uint64_t interval_ns,
                       uint64_t real_start_ns) {
    uint64_t now = pinned_now(thread);
    recorder_lock();
    Timer *found = NULL;
    for (Timer *timer = timers; timer < timers + timer_count; timer++)
        if ((timer->call == call && timer->id == id) || (!found && !timer->real_due_ns))
            found = timer;
    if (!found && timer_count < COUNT_OF(timers)) found = &timers[timer_count++];
    if (found)
        *found = (Timer){call, id, now + length_ns, length_ns ? real_start_ns + length_ns : 0,
                         interval_ns};
    recorder_unlock();
}

// A deadline becomes a length of time.
static long pin_timer(Syscall *call) {
    uint64_t *a = call->arguments;
    bool is_interval_timer = call->number == SYS_setitimer;
    uint64_t *argument = &a[is_interval_timer ? 1 : 2];
    TimeUnit unit = is_interval_timer ? TIMEVAL : TIMESPEC;
    struct itimerspec setting;
    if ((is_interval_timer && (int)a[0] != ITIMER_REAL) ||
        !guest_read(&setting, *argument, sizeof setting) || !time_is_valid(setting.it_value, unit))
        return syscall_handle(call);
    uint64_t length_ns = time_to_ns(setting.it_value, unit);
    if (!is_interval_timer && (a[1] & TIMER_ABSTIME) && length_ns) {
        int clock = pinned_clock_of(length_ns);
        length_ns = max_u64(pinned_time_until(call->thread, clock, length_ns), 1);
        setting.it_value = time_from_ns(length_ns, 1);
        a[1] = 0;
        *argument = (uint64_t)&setting;
    }
    uint64_t real_start_ns = real_clock_ns(CLOCK_MONOTONIC);
    long result = syscall_handle(call);
    if (result == 0)
        note_timer(call->thread, call->number, (int)a[0], length_ns,
                   time_to_ns(setting.it_interval, unit), real_start_ns);
    return result;
}

long pinned_clock_syscall(Syscall *call) {
    long number = call->number, id = (int)call->arguments[0];
    charge_work(call->thread);
    if (number == SYS_setitimer || number == SYS_timer_settime || number == SYS_timerfd_settime)
        return pin_timer(call);
    if (number == SYS_alarm)
        note_timer(call->thread, SYS_setitimer, ITIMER_REAL, (uint64_t)(unsigned)id * NS_PER_S, 0,
                   real_clock_ns(CLOCK_MONOTONIC));
    if (timer_count && (number == SYS_timer_delete || number == SYS_close))
        note_timer(call->thread, number == SYS_close ? SYS_timerfd_settime : SYS_timer_settime, id,
                   0, 0, 0);
    if (number == SYS_munmap) pinned_io_uring_unmapped(call);
    long result = number == SYS_io_uring_setup      ? pinned_io_uring_setup(call)
                  : number == SYS_io_uring_register ? pinned_io_uring_register(call)
                  : number == SYS_io_uring_enter    ? pinned_io_uring_enter(call)
                                                    : pinned_wait(call);
    if (number == SYS_mmap && result >= 0) pinned_io_uring_mapped(call, (GuestAddress)result);
    pinned_io_uring_catch_up();
    return result < 0 ? result : pin_reading(call, result);
}
