#include "recorder/tools/deterministic/readiness.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/deterministic/blocking.h"
#include "recorder/tools/deterministic/waits.h"

#include <poll.h>
#include <string.h>

enum { SET_COUNT = 3, MOST_SET_BYTES = 1024 };

typedef struct {
    Wait wait;
    const uint64_t *arguments;
    GuestAddress mask; // or 0
    // select overwrites its sets, so this keeps them as the program gave them.
    size_t set_bytes;
    uint8_t (*sets)[MOST_SET_BYTES];
} ReadinessWait;

// A signal to the testing thread says nothing about the descriptors.
static bool poll_finds_any(GuestAddress entries, uint64_t count) {
    const long result = SYS(SYS_ppoll, entries, count, &(struct timespec){0}, NULL, 0);
    return result && result != -EINTR;
}

bool readiness_test(int fd, short events) {
    struct pollfd entry = {.fd = fd, .events = events};
    return poll_finds_any((GuestAddress)&entry, 1);
}

static bool poll_is_over(const Wait *wait) {
    const uint64_t *a = ((const ReadinessWait *)wait)->arguments;
    return poll_finds_any(a[0], a[1]);
}

static bool epoll_is_over(const Wait *wait) {
    return readiness_test((int)((const ReadinessWait *)wait)->arguments[0], POLLIN);
}

static bool select_is_over(const Wait *wait) {
    const ReadinessWait *own = (const ReadinessWait *)wait;
    _Alignas(8) uint8_t sets[SET_COUNT][MOST_SET_BYTES];
    for (int i = 0; i < SET_COUNT; i++) memcpy(sets[i], own->sets[i], own->set_bytes);
    const long result = SYS(SYS_pselect6, own->arguments[0], sets[0], sets[1], sets[2],
                            &(struct timespec){0}, NULL);
    return result && result != -EINTR;
}

static void restore_sets(const ReadinessWait *own) {
    for (int i = 0; own->sets && i < SET_COUNT; i++)
        if (own->arguments[1 + i]) guest_write(own->arguments[1 + i], own->sets[i], own->set_bytes);
}

static long try_without_waiting(const Syscall *call, TimedWait timed) {
    struct timespec no_time = {0};
    Syscall attempt = *call;
    attempt.arguments[timed.argument] = timed.unit == MILLISECONDS ? 0 : (uint64_t)&no_time;
    return tool_continue_syscall(&attempt);
}

static long await_readiness(Syscall *call, ReadinessWait *own, bool tells_time_left) {
    const TimedWait timed = timed_wait_of(call);
    uint64_t left_ns;
    if (!timed_wait_length(call, &left_ns) || !left_ns) return pinned_wait(call);
    own->arguments = call->arguments;
    long result;
    bool has_waited = false;
    while (!(result = try_without_waiting(call, timed)) && left_ns) {
        restore_sets(own);
        own->wait.length_ns = left_ns;
        const WaitEnd end = blocking_wait_with_mask(call->thread, &own->wait, own->mask);
        left_ns = wait_left_ns(&own->wait);
        has_waited = true;
        if (end == WAIT_INTERRUPTED) {
            result = blocking_interrupted(call->thread, false);
            break;
        }
    }
    if (result == SYSCALL_NOT_STARTED && has_waited)
        result = blocking_interrupted(call->thread, false);
    if (tells_time_left && left_ns != NO_TIME_LIMIT) {
        const struct timespec left = time_from_ns(left_ns, timed.unit);
        guest_write(call->arguments[timed.argument], &left, sizeof left);
    }
    return result;
}

long readiness_poll(Syscall *call) {
    const bool is_ppoll = call->number == SYS_ppoll;
    ReadinessWait own = {.wait.is_over = poll_is_over, .mask = is_ppoll ? call->arguments[3] : 0};
    return await_readiness(call, &own, is_ppoll);
}

long readiness_epoll(Syscall *call) {
    const bool has_mask = call->number == SYS_epoll_pwait || call->number == SYS_epoll_pwait2;
    ReadinessWait own = {.wait.is_over = epoll_is_over, .mask = has_mask ? call->arguments[4] : 0};
    return await_readiness(call, &own, false);
}

long readiness_select(Syscall *call) {
    const uint64_t *a = call->arguments;
    uint8_t sets[SET_COUNT][MOST_SET_BYTES] = {0};
    ReadinessWait own = {
        .wait.is_over = select_is_over,
        .set_bytes = round_up((uint32_t)a[0], 64) / 8,
        .sets = sets,
    };
    if (own.set_bytes > MOST_SET_BYTES) return blocking_go_away(call);
    for (int i = 0; i < SET_COUNT; i++)
        if (a[1 + i] && !guest_read(sets[i], a[1 + i], own.set_bytes))
            return blocking_go_away(call);
    if (call->number == SYS_pselect6 && a[5]) guest_read(&own.mask, a[5], sizeof own.mask);
    return await_readiness(call, &own, true);
}
