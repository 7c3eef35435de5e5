#include "recorder/tools/deterministic/waits.h"

#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/deterministic/clock.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/uio.h>

static TimedWait describe_futex(int operation) {
    int clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return (TimedWait){3, TIMESPEC, RELATIVE, -ETIMEDOUT};
    case FUTEX_LOCK_PI:
        return (TimedWait){3, TIMESPEC, CLOCK_REALTIME, -ETIMEDOUT};
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_LOCK_PI2:
        return (TimedWait){3, TIMESPEC, clock, -ETIMEDOUT};
    default:
        return (TimedWait){.argument = NO_TIMEOUT};
    }
}

TimedWait timed_wait_of(const Syscall *call) {
    const uint64_t *a = call->arguments;
    switch (call->number) {
    case SYS_nanosleep:
        return (TimedWait){0, TIMESPEC, RELATIVE, 0};
    case SYS_clock_nanosleep:
        return (TimedWait){2, TIMESPEC, a[1] & TIMER_ABSTIME ? (int)a[0] : RELATIVE, 0};
    case SYS_ppoll:
        return (TimedWait){2, TIMESPEC, RELATIVE, 0};
    case SYS_pselect6:
        return (TimedWait){4, TIMESPEC, RELATIVE, 0};
#if ARCH_HAS_LEGACY_SYSCALLS
    case SYS_poll:
        return (TimedWait){2, MILLISECONDS, RELATIVE, 0};
    case SYS_select:
        return (TimedWait){4, TIMEVAL, RELATIVE, 0};
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (TimedWait){3, MILLISECONDS, RELATIVE, 0};
    case SYS_epoll_pwait2:
        return (TimedWait){3, TIMESPEC, RELATIVE, 0};
    case SYS_rt_sigtimedwait:
        return (TimedWait){2, TIMESPEC, RELATIVE, -EAGAIN};
    case SYS_semtimedop:
        return (TimedWait){3, TIMESPEC, RELATIVE, -EAGAIN};
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return (TimedWait){4, TIMESPEC, RELATIVE, TOO_FEW_EVENTS};
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
        return (TimedWait){4, TIMESPEC, CLOCK_REALTIME, -ETIMEDOUT};
    case SYS_futex:
        return describe_futex((int)a[1]);
    case NR_FUTEX_WAITV:
        return (TimedWait){3, TIMESPEC, (int)a[4], -ETIMEDOUT};
    case NR_FUTEX_WAIT:
        return (TimedWait){4, TIMESPEC, (int)a[5], -ETIMEDOUT};
    default:
        return (TimedWait){.argument = NO_TIMEOUT};
    }
}

bool timed_wait_length(const Syscall *call, uint64_t *length_ns) {
    const TimedWait wait = timed_wait_of(call);
    *length_ns = NO_TIME_LIMIT;
    if (wait.argument == NO_TIMEOUT) return true;
    const uint64_t argument = call->arguments[wait.argument];
    if (wait.unit == MILLISECONDS ? (int)argument < 0 : !argument) return true;
    struct timespec time = {(int)argument / 1000, (int)argument % 1000};
    if (wait.unit != MILLISECONDS && !guest_read(&time, argument, sizeof time)) return false;
    if (!time_is_valid(time, wait.unit)) return false;
    *length_ns = time_to_ns(time, wait.unit);
    if (wait.clock != RELATIVE)
        *length_ns = pinned_time_until(call->thread, wait.clock, *length_ns);
    return true;
}

static long pin_wait(Syscall *call, TimedWait wait) {
    uint64_t length_ns;
    if (!timed_wait_length(call, &length_ns) || length_ns == NO_TIME_LIMIT)
        return tool_continue_syscall(call);
    struct timespec deadline;
    if (wait.clock != RELATIVE) {
        deadline = time_from_ns(real_clock_ns(wait.clock) + length_ns, TIMESPEC);
        call->arguments[wait.argument] = (uint64_t)&deadline;
    }
    uint64_t due_ns = pinned_now(call->thread) + length_ns;
    long result = tool_continue_syscall(call);
    bool has_expired = wait.expired == TOO_FEW_EVENTS
                           ? result >= 0 && result < (long)call->arguments[1] &&
                                 !call->thread->context.signal_waiting
                           : result == wait.expired;
    if (has_expired) pinned_advance_to(due_ns);
    return result;
}

// A call whose time limit belongs to its descriptor: SO_RCVTIMEO or SO_SNDTIMEO, or a terminal's
// VTIME.
typedef struct {
    int option; // 0 if the call is no such transfer
    int fd_argument;
    uint64_t flags; // as for recv and send
} TimedTransfer;

static TimedTransfer describe_transfer(const Syscall *call) {
    const uint64_t *a = call->arguments;
    switch (call->number) {
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_accept:
    case SYS_accept4:
    case SYS_splice:
        return (TimedTransfer){.option = SO_RCVTIMEO};
    case SYS_recvfrom:
    case SYS_recvmmsg:
        return (TimedTransfer){SO_RCVTIMEO, .flags = a[3]};
    case SYS_recvmsg:
        return (TimedTransfer){SO_RCVTIMEO, .flags = a[2]};
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendfile:
    case SYS_connect:
        return (TimedTransfer){.option = SO_SNDTIMEO};
    case SYS_sendto:
    case SYS_sendmmsg:
        return (TimedTransfer){SO_SNDTIMEO, .flags = a[3]};
    case SYS_sendmsg:
        return (TimedTransfer){SO_SNDTIMEO, .flags = a[2]};
    default:
        return (TimedTransfer){0};
    }
}

static uint64_t vector_bytes(GuestAddress parts, uint64_t count) {
    uint64_t size_bytes = 0;
    struct iovec part;
    for (uint64_t i = 0; i < count && guest_read(&part, parts + i * sizeof part, sizeof part); i++)
        size_bytes += part.iov_len;
    return size_bytes;
}

// The result, in bytes or in messages, for which the call waits. Most reads are content with less.
static uint64_t awaited_result(const Syscall *call, TimedTransfer transfer) {
    const uint64_t *a = call->arguments;
    struct msghdr message = {0};
    if (call->number == SYS_recvmmsg) return transfer.flags & MSG_WAITFORONE ? 0 : (uint32_t)a[2];
    if (transfer.option == SO_RCVTIMEO && !(transfer.flags & MSG_WAITALL)) return 0;
    switch (call->number) {
    case SYS_connect:
        return 0;
    case SYS_writev:
    case SYS_pwritev2:
        return vector_bytes(a[1], a[2]);
    case SYS_sendmsg:
    case SYS_recvmsg:
        guest_read(&message, a[1], sizeof message);
        return vector_bytes((GuestAddress)message.msg_iov, message.msg_iovlen);
    case SYS_sendfile:
        return a[3];
    default:
        return a[2];
    }
}

// The time limit that would explain this result, or 0.
static uint64_t limit_behind(const Syscall *call, TimedTransfer transfer, long result) {
    enum { NS_PER_TENTH = NS_PER_S / 10 };
    uint64_t fd = call->arguments[transfer.fd_argument];
    bool gave_up = result == -EAGAIN || result == -EINPROGRESS || result == -EALREADY ||
                   (result >= 0 && (uint64_t)result < awaited_result(call, transfer));
    bool read_nothing = result == 0 && (call->number == SYS_read || call->number == SYS_readv);
    if ((!gave_up && !read_nothing) || (transfer.flags & MSG_DONTWAIT) ||
        (SYS(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK))
        return 0;
    struct timespec limit = {0};
    struct termios terminal = {0};
    if (gave_up)
        SYS(SYS_getsockopt, fd, SOL_SOCKET, transfer.option, &limit, &(socklen_t){sizeof limit});
    else if (SYS(SYS_ioctl, fd, TCGETS, &terminal) == 0 && !(terminal.c_lflag & ICANON))
        return terminal.c_cc[VTIME] * (uint64_t)NS_PER_TENTH;
    return time_to_ns(limit, TIMEVAL);
}

// A result can have other causes than the limit, such as the end of the stream, so the real clock
// must agree. The kernel counts these limits in ticks, of 1 to 10 ms, and the first may be short.
static long pin_transfer(Syscall *call, TimedTransfer transfer) {
    enum { LEAST_WAIT_NS = 500000 };
    uint64_t start_ns = pinned_now(call->thread), real_start_ns = real_clock_ns(CLOCK_MONOTONIC);
    long result = tool_continue_syscall(call);
    uint64_t waited_ns = real_clock_ns(CLOCK_MONOTONIC) - real_start_ns;
    if (waited_ns < LEAST_WAIT_NS) return result;
    uint64_t limit_ns = limit_behind(call, transfer, result);
    if (!limit_ns && call->number == SYS_splice) // either end may be the socket
        limit_ns = limit_behind(call, (TimedTransfer){SO_SNDTIMEO, .fd_argument = 2}, result);
    if (waited_ns >= limit_ns / 2) pinned_advance_to(start_ns + limit_ns);
    return result;
}

long pinned_wait(Syscall *call) {
    TimedWait wait = timed_wait_of(call);
    if (wait.argument != NO_TIMEOUT) return pin_wait(call, wait);
    TimedTransfer transfer = describe_transfer(call);
    return transfer.option && !recorder.filtered ? pin_transfer(call, transfer)
                                                 : tool_continue_syscall(call);
}
