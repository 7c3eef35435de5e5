#include "recorder/tools/deterministic/transfers.h"

#include "recorder/linux/file_kinds.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/deterministic/blocking.h"
#include "recorder/tools/deterministic/readiness.h"
#include "recorder/tools/deterministic/waits.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct {
    Wait wait;
    int fd;
    short event;         // POLLIN or POLLOUT
    uint64_t give_up_ns; // by the real clock, after which the call is left to the kernel; or 0
    bool was_whole;      // the kernel has had the call as it is, so no part of it is left to do
} Transfer;

// The argument that has the MSG_ flags, or 0.
static int flags_argument(long number) {
    if (number == SYS_recvfrom || number == SYS_sendto) return 3;
    return number == SYS_recvmsg || number == SYS_sendmsg ? 2 : 0;
}

static uint64_t flags_of(const Syscall *call) {
    return flags_argument(call->number) ? call->arguments[flags_argument(call->number)] : 0;
}

static bool may_block(int fd) {
    const long flags = SYS(SYS_fcntl, fd, F_GETFL);
    return flags >= 0 && !(flags & O_NONBLOCK);
}

// Returns -EOPNOTSUPP where the kernel has no such form of the call. Pipes have it from Linux 6.4.
static long try_without_waiting(const Syscall *call, const Transfer *transfer) {
    const uint64_t *a = call->arguments;
    if (blocking_has_filter || call->number == SYS_accept || call->number == SYS_accept4)
        return -EOPNOTSUPP;
    if (flags_argument(call->number)) {
        Syscall attempt = *call;
        attempt.arguments[flags_argument(call->number)] |= MSG_DONTWAIT;
        return tool_continue_syscall(&attempt);
    }
    const struct iovec buffer = {(void *)a[1], a[2]};
    const bool has_vector = call->number == SYS_readv || call->number == SYS_writev;
    return SYS(transfer->event == POLLIN ? SYS_preadv2 : SYS_pwritev2, a[0],
               has_vector ? a[1] : (uint64_t)&buffer, has_vector ? a[2] : 1, -1, 0, RWF_NOWAIT);
}

static bool transfer_is_over(const Wait *wait) {
    const Transfer *transfer = (const Transfer *)wait;
    return readiness_test(transfer->fd, transfer->event) ||
           (transfer->give_up_ns && real_clock_ns(CLOCK_MONOTONIC) > transfer->give_up_ns);
}

static uint64_t time_limit_ns(const Transfer *transfer) {
    struct timespec limit = {0};
    SYS(SYS_getsockopt, transfer->fd, SOL_SOCKET,
        transfer->event == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &limit, &(socklen_t){sizeof limit});
    const uint64_t limit_ns = time_to_ns(limit, TIMEVAL);
    return limit_ns ? limit_ns : NO_TIME_LIMIT;
}

// Returns 0 if the call is to be tried again, and else its result.
static long park(Thread *thread, Transfer *transfer) {
    Wait *wait = &transfer->wait;
    wait->length_ns = wait->member ? wait_left_ns(wait) : time_limit_ns(transfer);
    wait->is_over = transfer_is_over;
    const WaitEnd end = turns_wait(thread, wait);
    if (end == WAIT_OVER) return 0;
    if (end == WAIT_TIMED_OUT) return -EAGAIN;
    return blocking_interrupted(thread, wait->length_ns == NO_TIME_LIMIT);
}

// Returns the first buffer of a writev that has more than PIPE_BUF bytes in all; else an empty one.
static struct iovec start_of_long_vector(const Syscall *call) {
    struct iovec first = {0}, part;
    uint64_t total_bytes = 0;
    for (uint64_t i = 0; i < min_u64(call->arguments[2], IOV_MAX); i++) {
        if (!guest_read(&part, call->arguments[1] + i * sizeof part, sizeof part)) break;
        if (!first.iov_len) first = part;
        total_bytes += part.iov_len;
    }
    return total_bytes > PIPE_BUF ? first : (struct iovec){0};
}

// A pipe that is ready has room for PIPE_BUF bytes, and a longer write need not be atomic.
static long call_when_ready(Syscall *call, Transfer *transfer) {
    const uint64_t *a = call->arguments;
    struct iovec start = {0};
    if (call->number == SYS_writev) start = start_of_long_vector(call);
    if (call->number == SYS_write) start = (struct iovec){(void *)a[1], a[2]};
    Syscall piece = *call;
    transfer->was_whole = !start.iov_len || SYS(SYS_fcntl, transfer->fd, F_GETPIPE_SZ) <= 0;
    if (!transfer->was_whole) {
        start.iov_len = min_u64(start.iov_len, PIPE_BUF);
        piece.arguments[1] = call->number == SYS_writev ? (uint64_t)&start : a[1];
        piece.arguments[2] = call->number == SYS_writev ? 1 : start.iov_len;
    }
    const long result = blocking_try_briefly(&piece);
    return result == SYSCALL_NOT_STARTED && transfer->wait.member
               ? blocking_interrupted(call->thread, true)
               : result;
}

// A few calls would return although poll says otherwise, such as a read from a FIFO that has never
// had a writer. So the thread does not rely on poll for long.
static long transfer_after_poll(Syscall *call, Transfer *transfer) {
    if (!may_block(transfer->fd)) {
        transfer->was_whole = true;
        return pinned_wait(call);
    }
    transfer->give_up_ns = real_clock_ns(CLOCK_MONOTONIC) + NS_PER_S;
    while (!transfer_is_over(&transfer->wait)) {
        const long result = park(call->thread, transfer);
        if (result) return result;
    }
    if (readiness_test(transfer->fd, transfer->event)) return call_when_ready(call, transfer);
    transfer->was_whole = true;
    return blocking_go_away(call);
}

// Returns as soon as any bytes have passed.
static long transfer_some(Syscall *call, Transfer *transfer) {
    for (;;) {
        long result = try_without_waiting(call, transfer);
        if (result == -EOPNOTSUPP) return transfer_after_poll(call, transfer);
        if (result == SYSCALL_NOT_STARTED && transfer->wait.member)
            return blocking_interrupted(call->thread, true);
        if (result != -EAGAIN || !may_block(transfer->fd)) return result;
        // poll cannot tell when this call would succeed, as for a datagram to a full socket.
        if (readiness_test(transfer->fd, transfer->event)) {
            transfer->was_whole = true;
            return blocking_go_away(call);
        }
        result = park(call->thread, transfer);
        if (result) return result;
    }
}

static bool is_channel(FileKind kind) {
    return kind == FILE_PIPE || kind == FILE_SOCKET;
}

long transfers_receive(Syscall *call) {
    Transfer transfer = {.fd = (int)call->arguments[0], .event = POLLIN};
    const FileKind kind = file_kind_of(call->thread, (uint32_t)transfer.fd);
    if (kind == FILE_OTHER && !readiness_test(transfer.fd, POLLIN)) // such as a terminal
        return blocking_go_away(call);
    if (!is_channel(kind) || (flags_of(call) & (MSG_DONTWAIT | MSG_ERRQUEUE | MSG_OOB)))
        return pinned_wait(call);
    if (flags_of(call) & MSG_WAITALL) return blocking_try_briefly(call);
    return transfer_some(call, &transfer);
}

// A blocking write returns only when all is written. This sends what follows the first `done`
// bytes.
static long send_rest(const Syscall *call, Transfer *transfer, uint64_t done) {
    enum { MOST_BYTES = 0x7ffff000 }; // in one call, as in the kernel
    const uint64_t *a = call->arguments;
    struct iovec buffer = {(void *)a[1], a[2]}, part;
    struct msghdr message = {.msg_iov = &buffer, .msg_iovlen = 1};
    if (call->number == SYS_writev)
        message = (struct msghdr){.msg_iov = (void *)a[1], .msg_iovlen = a[2]};
    if (call->number == SYS_sendmsg && !guest_read(&message, a[1], sizeof message))
        return (long)done;
    uint64_t part_end = 0;
    for (size_t i = 0; i < message.msg_iovlen; i++) {
        if (!guest_read(&part, (GuestAddress)(message.msg_iov + i), sizeof part)) break;
        part_end += part.iov_len;
        while (done < min_u64(part_end, MOST_BYTES)) {
            Syscall rest = *call;
            rest.number = flags_argument(call->number) ? SYS_sendto : SYS_write;
            rest.arguments[1] = (uint64_t)part.iov_base + part.iov_len - (part_end - done);
            rest.arguments[2] = min_u64(part_end, MOST_BYTES) - done;
            rest.arguments[3] = flags_of(call);
            rest.arguments[4] = rest.arguments[5] = 0;
            const long result = transfer_some(&rest, transfer);
            if (result <= 0) return (long)done;
            done += (uint64_t)result;
        }
    }
    return (long)done;
}

// What reads the standard streams is nearly always another process. If the thread keeps its turn
// until that has made room, then the reader's speed changes nothing. Even a write that must not
// block does so, as xz's, and sees a reader that is very fast, unless it turns out to be very slow.
static long send_to_standard_stream(Syscall *call) {
    static bool has_slow_reader;
    const uint64_t fd = call->arguments[0], size_bytes = call->arguments[2];
    if (call->number != SYS_write) return pinned_wait(call);
    for (uint64_t done = 0;;) {
        Syscall rest = *call;
        rest.arguments[1] += done;
        rest.arguments[2] -= done;
        const long result = pinned_wait(&rest);
        done += result > 0 ? (uint64_t)result : 0;
        bool goes_on = done < size_bytes && (result > 0 || result == -EAGAIN) && !has_slow_reader &&
                       !may_block((int)fd);
        if (goes_on) {
            struct pollfd room = {.fd = (int)fd, .events = POLLOUT};
            has_slow_reader = !SYS(SYS_ppoll, &room, 1, &(struct timespec){.tv_sec = 1}, NULL, 0);
            goes_on = room.revents == POLLOUT;
        }
        if (!goes_on) return done ? (long)done : result;
    }
}

long transfers_send(Syscall *call) {
    Transfer transfer = {.fd = (int)call->arguments[0], .event = POLLOUT};
    if (!is_channel(file_kind_of(call->thread, (uint32_t)transfer.fd)) ||
        (flags_of(call) & MSG_DONTWAIT))
        return pinned_wait(call);
    if (transfer.fd == STDOUT_FILENO || transfer.fd == STDERR_FILENO)
        return send_to_standard_stream(call);
    if (flags_of(call) & MSG_FASTOPEN) return blocking_try_briefly(call);
    const long result = transfer_some(call, &transfer);
    return result <= 0 || transfer.was_whole ? result
                                             : send_rest(call, &transfer, (uint64_t)result);
}
