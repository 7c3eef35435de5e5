#include "recorder/linux/sync_report.h"

#include "recorder/core/recorder.h"
#include "recorder/core/sync_points.h"
#include "recorder/linux/file_kinds.h"
#include "recorder/linux/sys.h"
#include "trace/thread_event.h"

#include <linux/futex.h>

// The kernel does not say who has ended a wait, so the last point that could have is taken for it.
// Futexes that share an entry here can only make a wait look longer.
enum { FUTEX_ENTRIES = 1021 };
typedef struct {
    _Atomic uint64_t last_wake, last_arrival; // the second is the start of a wait
} FutexPoints;

static FutexPoints futexes[FUTEX_ENTRIES];
static _Atomic uint64_t last_channel_use, last_exit;

// sync_report_start() returns this in place of a point's number, for a call that cannot sleep.
#define ONLY_LOOKS UINT64_MAX

typedef enum {
    CALL_IS_UNRELATED,
    CALL_WAKES_FUTEX,
    CALL_AWAITS_FUTEX,
    CALL_FEEDS_CHANNEL, // a pipe, a socket or an eventfd
    CALL_AWAITS_CHANNEL,
    CALL_SLEEPS, // until a time or a signal, or for a cause that is not followed
    CALL_SPAWNS,
    CALL_EXITS,
} CallRole;

static bool is_reported(void) {
    return sync_points_are_on() && thread_current()->traces &&
           !recorder.settings.omit_data_addresses;
}

static CallRole role_of_futex(int operation) {
    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_WAIT_REQUEUE_PI:
        return CALL_AWAITS_FUTEX;
    case FUTEX_TRYLOCK_PI:
        return CALL_IS_UNRELATED;
    default:
        return CALL_WAKES_FUTEX;
    }
}

static CallRole role_if_channel(const Syscall *call, CallRole role) {
    const FileKind kind = file_kind_of(call->thread, (uint32_t)call->arguments[0]);
    return kind == FILE_PIPE || kind == FILE_SOCKET ? role : CALL_IS_UNRELATED;
}

static CallRole role_of(const Syscall *call) {
    switch (call->number) {
    case SYS_futex:
        return role_of_futex((int)call->arguments[1]);
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
        return role_if_channel(call, CALL_FEEDS_CHANNEL);
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
        return role_if_channel(call, CALL_AWAITS_CHANNEL);
#if ARCH_HAS_LEGACY_SYSCALLS
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
    case SYS_pause:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_semtimedop:
    case SYS_semop:
    case SYS_msgrcv:
    case SYS_mq_timedreceive:
    case NR_FUTEX_WAITV:
    case NR_FUTEX_WAIT:
        return CALL_SLEEPS;
    case SYS_clone:
    case SYS_clone3:
        return CALL_SPAWNS;
    case SYS_exit:
        return CALL_EXITS;
    default:
        return CALL_IS_UNRELATED;
    }
}

static bool is_zero_time(GuestAddress address) {
    uint64_t time[2]; // a timespec or a timeval
    return address && guest_read(time, address, sizeof time) && !time[0] && !time[1];
}

// For a call that may sleep. It must be asked beforehand, since some overwrite their time limit.
static bool has_no_time_to_wait(const Syscall *call) {
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
#if ARCH_HAS_LEGACY_SYSCALLS
    case SYS_poll:
        return !(int)arguments[2];
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return !(int)arguments[3];
    case SYS_ppoll:
    case SYS_rt_sigtimedwait:
        return is_zero_time(arguments[2]);
    case SYS_epoll_pwait2:
        return is_zero_time(arguments[3]);
#if ARCH_HAS_LEGACY_SYSCALLS
    case SYS_select:
#endif
    case SYS_pselect6:
        return is_zero_time(arguments[4]);
    default:
        return false;
    }
}

static FutexPoints *futex_of(const Syscall *call) {
    return &futexes[call->arguments[0] / sizeof(uint32_t) % FUTEX_ENTRIES];
}

// Returns the point's number.
static uint64_t send_point(Thread *thread, SyncKind kind) {
    const SyncEvent event = {kind, sync_points_take_number(), 0};
    thread_send_event(thread, EVENT_SYNC, &event, sizeof event);
    return event.number;
}

// The same. `waker` is 0 if it is not known. After a fork, it may be left from the parent.
static uint64_t send_end_of_wait(Thread *thread, uint64_t waker) {
    const uint64_t number = sync_points_take_number();
    const SyncEvent event = {SYNC_WAITED, number, waker ? min_u64(waker, number) : number};
    thread_send_event(thread, EVENT_SYNC, &event, sizeof event);
    return number;
}

// The last thread to reach a barrier does not sleep, but it cannot pass before the others have
// come. So whoever uses a futex comes after the thread that last went to sleep on it.
static uint64_t follow_sleepers(Thread *thread, const FutexPoints *futex) {
    const uint64_t arrival = futex->last_arrival;
    return arrival > futex->last_wake ? send_end_of_wait(thread, arrival) : 0;
}

static void report_arrival(Thread *thread, FutexPoints *futex) {
    const uint64_t number = follow_sleepers(thread, futex);
    futex->last_arrival = number ? number : send_point(thread, SYNC_PASSES);
}

static void report_wake(Thread *thread, FutexPoints *futex) {
    follow_sleepers(thread, futex);
    futex->last_wake = send_point(thread, SYNC_WAKES);
}

uint64_t sync_report_start(const Syscall *call) {
    if (!is_reported()) return 0;
    const CallRole role = role_of(call);
    atomic_store_explicit(&call->thread->ring.control->call_is_brief,
                          role == CALL_WAKES_FUTEX || role == CALL_SPAWNS, memory_order_relaxed);
    if (role == CALL_WAKES_FUTEX) report_wake(call->thread, futex_of(call));
    if (role == CALL_AWAITS_FUTEX) report_arrival(call->thread, futex_of(call));
    if (role == CALL_FEEDS_CHANNEL) last_channel_use = send_point(call->thread, SYNC_WAKES);
    if (role == CALL_EXITS) last_exit = send_point(call->thread, SYNC_EXITS);
    // Joining a thread that has ended takes no system call. Its successor must still come after it.
    if (role == CALL_SPAWNS && last_exit) send_end_of_wait(call->thread, last_exit);
    return role == CALL_SLEEPS && has_no_time_to_wait(call) ? ONLY_LOOKS : sync_points_latest();
}

// The end of a thread wakes the futex on which it is joined. A wait that found its value changed
// may have come just before the call that would have ended it.
static uint64_t futex_waker(const Syscall *call, uint64_t point_before, long result) {
    const uint64_t wake = futex_of(call)->last_wake, exit = last_exit;
    if (result != 0) return 0;
    return wake > point_before ? wake : exit > point_before ? exit : 0;
}

void sync_report_result(const Syscall *call, uint64_t point_before, long result) {
    if (!is_reported()) return;
    const CallRole role = role_of(call);
    if (role == CALL_AWAITS_FUTEX)
        send_end_of_wait(call->thread, futex_waker(call, point_before, result));
    if (role == CALL_AWAITS_CHANNEL && result >= 0)
        send_end_of_wait(call->thread, result ? last_channel_use : 0);
    // A look that finds nothing must not tie the thread to the order in which the host ran it.
    if (role == CALL_SLEEPS && (point_before != ONLY_LOOKS || result > 0))
        send_end_of_wait(call->thread, 0);
}

void sync_report_progress(Thread *thread) {
    if (is_reported()) send_point(thread, SYNC_PASSES);
}

void sync_report_gap(Thread *thread) {
    if (is_reported()) send_end_of_wait(thread, 0);
}
