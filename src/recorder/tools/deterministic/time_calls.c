#include "recorder/tools/deterministic/time_calls.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/deterministic/clock.h"
#include "recorder/tools/deterministic/io_uring.h"
#include "recorder/tools/deterministic/thread_calls.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/timex.h>

static void write_time(GuestAddress to, uint64_t ns, TimeUnit unit) {
    struct timespec time = time_from_ns(ns, unit);
    if (to) guest_write(to, &time, sizeof time);
}

static bool reads_clock(long call) {
#if ARCH_HAS_LEGACY_SYSCALLS
    if (call == SYS_time) return true;
#endif
    return call == SYS_clock_gettime || call == SYS_gettimeofday || call == SYS_times ||
           call == SYS_getrusage;
}

// Replaces what the kernel answered.
static long pin_reading(const Syscall *call, long result) {
    enum { NS_PER_TICK = NS_PER_S / 100 };
    Thread *thread = call->thread;
    const uint64_t *a = call->arguments;
    if (reads_clock(call->number)) pinned_note_uses(thread, 1);
    switch (call->number) {
    case SYS_clock_gettime:
        write_time(a[1], pinned_read_clock(thread, (int)a[0]), TIMESPEC);
        return result;
    case SYS_gettimeofday:
        write_time(a[0], pinned_read_clock(thread, CLOCK_REALTIME), TIMEVAL);
        return result;
#if ARCH_HAS_LEGACY_SYSCALLS
    case SYS_time:
        result = (long)(pinned_read_clock(thread, CLOCK_REALTIME) / NS_PER_S);
        if (a[0]) guest_write(a[0], &result, sizeof result);
        return result;
#endif
    case SYS_times:
        result = (long)(pinned_uptime_ns(thread) / NS_PER_TICK);
        if (a[0])
            guest_write(
                a[0],
                &(struct tms){.tms_utime = (clock_t)(pinned_clock_save().worked_ns / NS_PER_TICK)},
                sizeof(struct tms));
        return result;
    case SYS_getrusage:
        guest_write(a[1], &(struct rusage){0}, sizeof(struct rusage));
        if ((int)a[0] != RUSAGE_CHILDREN)
            write_time(a[1], pinned_read_clock(thread, CLOCK_PROCESS_CPUTIME_ID), TIMEVAL);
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
        write_time(state + offsetof(struct timex, time), pinned_read_clock(thread, CLOCK_REALTIME),
                   status & STA_NANO ? TIMESPEC : TIMEVAL);
        return result;
    }
    default:
        return result;
    }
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
        return tool_continue_syscall(call);
    uint64_t length_ns = time_to_ns(setting.it_value, unit);
    if (!is_interval_timer && (a[1] & TIMER_ABSTIME) && length_ns) {
        int clock = pinned_clock_of(length_ns);
        length_ns = max_u64(pinned_time_until(call->thread, clock, length_ns), 1);
        setting.it_value = time_from_ns(length_ns, 1);
        a[1] = 0;
        *argument = (uint64_t)&setting;
    }
    if (length_ns) pinned_note_uses(call->thread, CLOCK_USES_TO_MEASURE);
    if (!time_to_ns(setting.it_interval, unit) && pinned_scale_timer(length_ns) != length_ns) {
        length_ns = pinned_scale_timer(length_ns);
        setting.it_value = time_from_ns(length_ns, unit);
        *argument = (uint64_t)&setting;
    }
    uint64_t real_start_ns = real_clock_ns(CLOCK_MONOTONIC);
    long result = tool_continue_syscall(call);
    if (result == 0)
        pinned_set_timer(call->thread, call->number, (int)a[0], length_ns,
                         time_to_ns(setting.it_interval, unit), real_start_ns);
    return result;
}

#if ARCH_HAS_LEGACY_SYSCALLS
static long pin_alarm(Syscall *call) {
    uint64_t asked_ns = (uint64_t)(unsigned)call->arguments[0] * NS_PER_S;
    uint64_t length_ns = pinned_scale_timer(asked_ns);
    if (length_ns) pinned_note_uses(call->thread, CLOCK_USES_TO_MEASURE);
    pinned_set_timer(call->thread, SYS_setitimer, ITIMER_REAL, length_ns, 0,
                     real_clock_ns(CLOCK_MONOTONIC));
    long result = tool_continue_syscall(call);
    // An alarm has only whole seconds, but it is this timer.
    if (result >= 0 && length_ns != asked_ns)
        SYS(SYS_setitimer, ITIMER_REAL,
            &(struct itimerspec){.it_value = time_from_ns(length_ns, TIMEVAL)}, 0);
    return result;
}
#endif

long pinned_clock_syscall(Syscall *call) {
    long number = call->number, id = (int)call->arguments[0];
    pinned_count_work(call->thread);
    if (number == SYS_setitimer || number == SYS_timer_settime || number == SYS_timerfd_settime)
        return pin_timer(call);
#if ARCH_HAS_LEGACY_SYSCALLS
    if (number == SYS_alarm) return pin_alarm(call);
#endif
    if (pinned_has_timers() && (number == SYS_timer_delete || number == SYS_close))
        pinned_set_timer(call->thread,
                         number == SYS_close ? SYS_timerfd_settime : SYS_timer_settime, id, 0, 0,
                         0);
    if (number == SYS_munmap) pinned_io_uring_unmapped(call);
    long result = number == SYS_io_uring_setup      ? pinned_io_uring_setup(call)
                  : number == SYS_io_uring_register ? pinned_io_uring_register(call)
                  : number == SYS_io_uring_enter    ? pinned_io_uring_enter(call)
                                                    : thread_calls_make(call);
    if (number == SYS_mmap && result >= 0) pinned_io_uring_mapped(call, (GuestAddress)result);
    pinned_io_uring_catch_up();
    return result < 0 ? result : pin_reading(call, result);
}
