#include "recorder/tools/deterministic/thread_calls.h"

#include "recorder/core/work_limit.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/deterministic/blocking.h"
#include "recorder/tools/deterministic/futexes.h"
#include "recorder/tools/deterministic/readiness.h"
#include "recorder/tools/deterministic/thread_signals.h"
#include "recorder/tools/deterministic/transfers.h"
#include "recorder/tools/deterministic/waits.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static long sleep_call(Syscall *call) {
    const uint64_t *a = call->arguments;
    const bool has_clock = call->number == SYS_clock_nanosleep;
    const int clock = has_clock ? (int)a[0] : CLOCK_MONOTONIC;
    Wait wait = {0};
    // Other threads may be working until this one wakes.
    pinned_note_uses(call->thread, CLOCK_USES_TO_MEASURE);
    if ((clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME && clock != CLOCK_BOOTTIME) ||
        !a[has_clock ? 2 : 0] || !timed_wait_length(call, &wait.length_ns))
        return blocking_go_away(call);
    if (turns_wait(call->thread, &wait) != WAIT_INTERRUPTED) return 0;
    const GuestAddress left_at = !has_clock ? a[1] : a[1] & TIMER_ABSTIME ? 0 : a[3];
    const struct timespec left = time_from_ns(wait_left_ns(&wait), TIMESPEC);
    if (left_at && !guest_write(left_at, &left, sizeof left)) return -EFAULT;
    return blocking_interrupted(call->thread, false);
}

static long yield_call(Syscall *call) {
    turns_busy_wait(call->thread);
    return 0;
}

static long wait_for_child(Syscall *call) {
    const uint64_t options = call->arguments[call->number == SYS_wait4 ? 2 : 3];
    return options & WNOHANG ? pinned_wait(call) : blocking_go_away(call);
}

typedef struct {
    Wait wait;
    uint64_t fd, operation;
} FileLockWait;

// The lock belongs to the open file, so any thread can take it for the one that waits.
static bool takes_file_lock(const Wait *wait) {
    const FileLockWait *own = (const FileLockWait *)wait;
    return SYS(SYS_flock, own->fd, own->operation) != -EWOULDBLOCK;
}

static long flock_call(Syscall *call) {
    Syscall attempt = *call;
    attempt.arguments[1] |= LOCK_NB;
    FileLockWait own = {.wait = {.length_ns = NO_TIME_LIMIT, .is_over = takes_file_lock},
                        .fd = attempt.arguments[0],
                        .operation = attempt.arguments[1]};
    for (;;) {
        const long result = tool_continue_syscall(&attempt);
        if (result != -EWOULDBLOCK || (call->arguments[1] & LOCK_NB)) return result;
        if (turns_wait(call->thread, &own.wait) == WAIT_INTERRUPTED)
            return blocking_interrupted(call->thread, true);
    }
}

static long fcntl_call(Syscall *call) {
    const int command = (int)call->arguments[1];
    return command == F_SETLKW || command == F_OFD_SETLKW ? blocking_try_briefly(call)
                                                          : pinned_wait(call);
}

// Any other call keeps the turn, until the watcher finds that it is stuck.
static SyscallHandler *const handlers[SYSCALL_TABLE_SIZE] = {
    [SYS_nanosleep] = sleep_call,
    [SYS_clock_nanosleep] = sleep_call,
    [SYS_sched_yield] = yield_call,

    [SYS_ppoll] = readiness_poll,
    [SYS_pselect6] = readiness_select,
    [SYS_epoll_pwait] = readiness_epoll,
    [SYS_epoll_pwait2] = readiness_epoll,

    [SYS_read] = transfers_receive,
    [SYS_readv] = transfers_receive,
    [SYS_recvfrom] = transfers_receive,
    [SYS_recvmsg] = transfers_receive,
    [SYS_accept] = transfers_receive,
    [SYS_accept4] = transfers_receive,
    [SYS_write] = transfers_send,
    [SYS_writev] = transfers_send,
    [SYS_sendto] = transfers_send,
    [SYS_sendmsg] = transfers_send,

    [SYS_kill] = thread_signals_send,
    [SYS_tkill] = thread_signals_send,
    [SYS_tgkill] = thread_signals_send,
    [SYS_rt_sigqueueinfo] = thread_signals_send,
    [SYS_rt_tgsigqueueinfo] = thread_signals_send,
    [SYS_rt_sigsuspend] = thread_signals_suspend,
    [SYS_rt_sigtimedwait] = thread_signals_timed_wait,

    [SYS_wait4] = wait_for_child,
    [SYS_waitid] = wait_for_child,
    [SYS_flock] = flock_call,
    [SYS_fcntl] = fcntl_call,

    [SYS_connect] = blocking_try_briefly,
    [SYS_recvmmsg] = blocking_try_briefly,
    [SYS_sendmmsg] = blocking_try_briefly,
    [SYS_splice] = blocking_try_briefly,
    [SYS_vmsplice] = blocking_try_briefly,
    [SYS_tee] = blocking_try_briefly,
    [SYS_semop] = blocking_try_briefly,
    [SYS_semtimedop] = blocking_try_briefly,
    [SYS_msgrcv] = blocking_try_briefly,
    [SYS_msgsnd] = blocking_try_briefly,
    [SYS_mq_timedreceive] = blocking_try_briefly,
    [SYS_mq_timedsend] = blocking_try_briefly,
    [SYS_io_getevents] = blocking_try_briefly,
    [SYS_io_pgetevents] = blocking_try_briefly,
    [NR_FUTEX_WAITV] = blocking_go_away,
    [NR_FUTEX_WAIT] = blocking_go_away,

#if ARCH_HAS_LEGACY_SYSCALLS
    [SYS_poll] = readiness_poll,
    [SYS_select] = readiness_select,
    [SYS_epoll_wait] = readiness_epoll,
    [SYS_pause] = thread_signals_suspend,
#endif
};

// ---- Calls that change what the scheduler must do, also before there is a second thread

static void note_clone(const Syscall *call) {
    const uint64_t *a = call->arguments;
    struct clone_args request = {.flags = a[0],
                                 .child_tid = a[ARCH_CLONE_TLS_ARGUMENT == 4 ? 3 : 4]};
    if (call->number == SYS_clone3) guest_read(&request, a[0], CLONE_ARGS_SIZE_VER0);
    Member *own = member_of(call->thread);
    own->child_tid_word = request.flags & CLONE_CHILD_CLEARTID ? request.child_tid : 0;
    own->child_has_own_files = !(request.flags & CLONE_FILES);
}

static long confine(Syscall *call, bool is_strict) {
    if (is_strict) turns_mute(call->thread);
    const long result = pinned_wait(call);
    if (is_strict && result) member_of(call->thread)->is_mute = false;
    blocking_has_filter |= result >= 0;
    return result;
}

// Without this, a thread that does little but make calls would keep the turn, and stop the clock,
// for a very long time. Reading a clock needs no kernel in a native run.
static void count_kernels_work(const Syscall *call) {
    enum { CALL_INSTRUCTIONS = 1000 };
    if (call->number == SYS_clock_gettime || call->number == SYS_gettimeofday) return;
    work_limit_charge(call->thread, CALL_INSTRUCTIONS);
    pinned_advance_to(pinned_elapsed_ns() + CALL_INSTRUCTIONS);
}

long thread_calls_make(Syscall *call) {
    Thread *thread = call->thread;
    const uint64_t *a = call->arguments;
    switch (call->number) {
    case SYS_clone:
    case SYS_clone3:
        note_clone(call);
        break;
    case SYS_set_tid_address:
        member_of(thread)->tid_word = a[0];
        break;
    case SYS_seccomp:
        if (a[0] > SECCOMP_SET_MODE_FILTER) break;
        return confine(call, a[0] == SECCOMP_SET_MODE_STRICT && !a[1]);
    case SYS_prctl:
        if ((int)a[0] != PR_SET_SECCOMP) break;
        return confine(call, a[1] == SECCOMP_MODE_STRICT);
    case SYS_userfaultfd:
        turns_expect_blocking_faults();
        break;
    case SYS_unshare:
        if (a[0] & CLONE_FILES) turns_note_own_files(thread);
        break;
    case SYS_close_range:
        if (a[2] & CLOSE_RANGE_UNSHARE) turns_note_own_files(thread);
        break;
    default:
        break;
    }
    if (!turns_are_taken_by(thread) || turns_members()->length == 1 ||
        (unsigned long)call->number >= SYSCALL_TABLE_SIZE)
        return pinned_wait(call);
    count_kernels_work(call);
    if (call->number == SYS_futex) return futexes_call(call);
    if (call->number == NR_FUTEX_WAKE) return futexes_call_wake(call);
    SyscallHandler *handler = handlers[call->number];
    if (!handler) return pinned_wait(call);
    // No other thread could test the wait of such a thread.
    if (recorder.filtered || thread->own_process || member_of(thread)->has_own_files)
        return blocking_go_away(call);
    return handler(call);
}
