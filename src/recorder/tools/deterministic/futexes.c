// Only the thread that has the turn comes here, so the queues need no lock.
#include "recorder/tools/deterministic/futexes.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/deterministic/blocking.h"
#include "recorder/tools/deterministic/waits.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>

typedef struct {
    Wait wait;
    GuestAddress address; // 0 once it has been woken
    uint32_t expected, bitset;
    bool is_for_lock; // the word holds the id of the lock's owner
    Link in_bucket;
} FutexWait;

enum { BUCKETS = 251 };
static List buckets[BUCKETS];
static bool has_had_waiters;

static List *bucket_of(GuestAddress address) {
    return &buckets[address / sizeof(uint32_t) % BUCKETS];
}

static void wake_waiter(FutexWait *waiter) {
    list_remove(bucket_of(waiter->address), &waiter->in_bucket);
    waiter->address = 0;
    turns_end_wait(&waiter->wait);
}

static bool waits_on(const FutexWait *waiter, GuestAddress address) {
    return waiter->address == address && waiter->wait.member->state != MEMBER_OUTSIDE;
}

// As in the kernel, a count below 1 wakes one.
static long wake(GuestAddress address, int most, uint32_t bitset) {
    long count = 0;
    FOR_EACH_LINK(link, bucket_of(address)) {
        FutexWait *waiter = LIST_ITEM(link, FutexWait, in_bucket);
        if (!waits_on(waiter, address) || !(waiter->bitset & bitset)) continue;
        wake_waiter(waiter);
        if (++count >= most) break;
    }
    return count;
}

static long move_waiters(GuestAddress from, GuestAddress to, int most) {
    long count = 0;
    FOR_EACH_LINK(link, bucket_of(from)) {
        FutexWait *waiter = LIST_ITEM(link, FutexWait, in_bucket);
        if (count >= most) break;
        if (!waits_on(waiter, from)) continue;
        count++;
        if (from == to) continue;
        list_remove(bucket_of(from), link);
        waiter->address = to;
        list_append(bucket_of(to), link);
    }
    return count;
}

// A thread may be killed, by its seccomp filter or as a process of its own. The kernel then clears
// this word, but wakes only the waiters that it knows.
static bool is_tid_word(GuestAddress address) {
    FOR_EACH_LINK(link, turns_members()) {
        if (LIST_ITEM(link, Member, among_members)->tid_word == address) return true;
    }
    return false;
}

static bool word_has_changed(const Wait *wait) {
    const FutexWait *waiter = (const FutexWait *)wait;
    uint32_t value;
    return !guest_read(&value, waiter->address, sizeof value) || value != waiter->expected;
}

static WaitEnd park(Thread *thread, FutexWait *waiter) {
    has_had_waiters = true;
    list_append(bucket_of(waiter->address), &waiter->in_bucket);
    const WaitEnd end = turns_wait(thread, &waiter->wait);
    if (waiter->address) list_remove(bucket_of(waiter->address), &waiter->in_bucket);
    return end;
}

static bool is_private(const Syscall *call) {
    return call->arguments[1] & FUTEX_PRIVATE_FLAG;
}

static long wait_for_wake(Syscall *call, uint32_t bitset) {
    FutexWait waiter = {.address = call->arguments[0],
                        .expected = (uint32_t)call->arguments[2],
                        .bitset = bitset,
                        .is_for_lock = !is_private(call)}; // as robust mutexes are
    uint32_t value;
    if (!bitset || !timed_wait_length(call, &waiter.wait.length_ns) ||
        !guest_read(&value, waiter.address, sizeof value))
        return pinned_wait(call); // for the error
    if (value != waiter.expected) return -EAGAIN;
    if (!is_private(call) && is_tid_word(waiter.address)) waiter.wait.is_over = word_has_changed;
    const WaitEnd end = park(call->thread, &waiter);
    if (end == WAIT_OVER) return 0;
    if (end == WAIT_TIMED_OUT) return -ETIMEDOUT;
    return blocking_interrupted(call->thread, waiter.wait.length_ns == NO_TIME_LIMIT);
}

// ---- Locks with priority inheritance. Threads that take turns have no priorities

static bool is_member(uint32_t tid) {
    FOR_EACH_LINK(link, turns_members()) {
        if ((uint32_t)LIST_ITEM(link, Member, among_members)->tid == tid) return true;
    }
    return false;
}

// A length of 0 only tries.
static long take_lock(Thread *thread, GuestAddress address, uint64_t length_ns) {
    for (;;) {
        uint32_t value;
        if (!guest_read(&value, address, sizeof value)) return -EFAULT;
        const uint32_t owner = value & FUTEX_TID_MASK;
        if (owner == (uint32_t)thread->tid) return -EDEADLK;
        if (owner && !is_member(owner)) return -ESRCH;
        value |= owner ? FUTEX_WAITERS : (uint32_t)thread->tid;
        if (!guest_write(address, &value, sizeof value)) return -EFAULT;
        if (!owner) return 0;
        if (!length_ns) return -ETIMEDOUT;
        FutexWait waiter = {.wait.length_ns = length_ns,
                            .address = address,
                            .expected = value,
                            .bitset = FUTEX_BITSET_MATCH_ANY,
                            .is_for_lock = true};
        const WaitEnd end = park(thread, &waiter);
        if (end == WAIT_INTERRUPTED) return SYSCALL_RESTART;
        length_ns = wait_left_ns(&waiter.wait);
    }
}

// All waiters try again, and those that fail mark the word anew.
static long release_lock(const Thread *thread, GuestAddress address) {
    uint32_t value;
    if (!guest_read(&value, address, sizeof value)) return -EFAULT;
    if ((value & FUTEX_TID_MASK) != (uint32_t)thread->tid) return -EPERM;
    if (!guest_write(address, &(uint32_t){0}, sizeof value)) return -EFAULT;
    wake(address, INT_MAX, FUTEX_BITSET_MATCH_ANY);
    return 0;
}

static long call_on_lock(Syscall *call, int command) {
    const uint64_t *a = call->arguments;
    uint64_t length_ns;
    if (!timed_wait_length(call, &length_ns)) return pinned_wait(call); // for the error
    if (command == FUTEX_UNLOCK_PI) return release_lock(call->thread, a[0]);
    if (command == FUTEX_TRYLOCK_PI) {
        const long result = take_lock(call->thread, a[0], 0);
        return result == -ETIMEDOUT ? -EAGAIN : result;
    }
    if (command != FUTEX_WAIT_REQUEUE_PI) return take_lock(call->thread, a[0], length_ns);
    long result = wait_for_wake(call, FUTEX_BITSET_MATCH_ANY);
    if (!result) result = take_lock(call->thread, a[4], length_ns);
    return result == -EINTR ? SYSCALL_RESTART : result;
}

// ---- Wakes. The kernel gets each one too, which checks it and wakes any thread that is away

static long requeue(Syscall *call, bool takes_lock) {
    const uint64_t *a = call->arguments;
    long count = pinned_wait(call);
    if (count < 0) return count;
    if (takes_lock)
        return count +
               wake(a[0], (int)min_u64((uint32_t)a[3] + 1, INT_MAX), FUTEX_BITSET_MATCH_ANY);
    if ((int)a[2]) count += wake(a[0], (int)a[2], FUTEX_BITSET_MATCH_ANY);
    return count + move_waiters(a[0], a[4], (int)a[3]);
}

static bool comparison_holds(uint32_t encoded, int32_t old) {
    const int32_t operand = (int32_t)(encoded << 20) >> 20;
    const bool outcomes[] = {
        [FUTEX_OP_CMP_EQ] = old == operand,  [FUTEX_OP_CMP_NE] = old != operand,
        [FUTEX_OP_CMP_LT] = (old < operand), [FUTEX_OP_CMP_LE] = old <= operand,
        [FUTEX_OP_CMP_GT] = (old > operand), [FUTEX_OP_CMP_GE] = old >= operand,
    };
    const unsigned comparison = encoded >> 24 & 15;
    return comparison < COUNT_OF(outcomes) && outcomes[comparison];
}

static long wake_after_operation(Syscall *call) {
    const uint64_t *a = call->arguments;
    int32_t old = 0;
    guest_read(&old, a[4], sizeof old);
    long count = pinned_wait(call);
    if (count < 0) return count;
    count += wake(a[0], (int)a[2], FUTEX_BITSET_MATCH_ANY);
    if (comparison_holds((uint32_t)a[5], old))
        count += wake(a[4], (int)a[3], FUTEX_BITSET_MATCH_ANY);
    return count;
}

static long wake_call(Syscall *call, int most, uint32_t bitset) {
    const long woken_by_kernel = pinned_wait(call);
    if (woken_by_kernel < 0 || (woken_by_kernel && woken_by_kernel >= most)) return woken_by_kernel;
    return woken_by_kernel + wake(call->arguments[0], most - (int)woken_by_kernel, bitset);
}

long futexes_call_wake(Syscall *call) {
    const int most = (int)call->arguments[2];
    return most ? wake_call(call, most, (uint32_t)call->arguments[1]) : pinned_wait(call);
}

static bool others_may_wake(const Syscall *call) {
    if (is_private(call)) return false;
    recorder_lock();
    const unsigned flags = address_map_flags(call->arguments[0], call->arguments[0] + 1);
    recorder_unlock();
    return flags & MAPPING_SHARED;
}

static bool is_malformed(const Syscall *call, int command) {
    const bool takes_clock = command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI2 ||
                             command == FUTEX_WAIT_REQUEUE_PI;
    return call->arguments[0] % sizeof(uint32_t) ||
           ((call->arguments[1] & FUTEX_CLOCK_REALTIME) && !takes_clock);
}

long futexes_call(Syscall *call) {
    const uint64_t *a = call->arguments;
    const int command = (int)a[1] & FUTEX_CMD_MASK;
    switch (command) {
    case FUTEX_WAKE:
        return wake_call(call, (int)a[2], FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAKE_BITSET:
        return wake_call(call, (int)a[2], (uint32_t)a[5]);
    case FUTEX_WAKE_OP:
        return wake_after_operation(call);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
    case FUTEX_CMP_REQUEUE_PI:
        return requeue(call, command == FUTEX_CMP_REQUEUE_PI);
    default:
        break;
    }
    if (is_malformed(call, command)) return pinned_wait(call);
    if (call->thread->own_process || others_may_wake(call)) return blocking_go_away(call);
    switch (command) {
    case FUTEX_WAIT:
        return wait_for_wake(call, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAIT_BITSET:
        return wait_for_wake(call, (uint32_t)a[5]);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
    case FUTEX_UNLOCK_PI:
    case FUTEX_WAIT_REQUEUE_PI:
        return call_on_lock(call, command);
    default:
        return pinned_wait(call);
    }
}

// The kernel marks the locks on the thread's robust list before any other thread runs. Whoever is
// woken needlessly only waits again.
static void wake_waiters_for_locks_of(const Thread *owner) {
    for (List *bucket = buckets; bucket < buckets + BUCKETS; bucket++) {
        FOR_EACH_LINK(link, bucket) {
            FutexWait *waiter = LIST_ITEM(link, FutexWait, in_bucket);
            uint32_t value;
            if (waiter->is_for_lock && guest_read(&value, waiter->address, sizeof value) &&
                (value & FUTEX_TID_MASK) == (uint32_t)owner->tid)
                wake_waiter(waiter);
        }
    }
}

void futexes_end_thread(Thread *thread) {
    const Member *own = member_of(thread);
    if (!turns_are_taken_by(thread) || thread->ring.control->ends_process) return;
    if (turns_clear_tid_word_of(thread) && own->tid_word &&
        guest_write(own->tid_word, &(uint32_t){0}, sizeof(uint32_t))) {
        wake(own->tid_word, 1, FUTEX_BITSET_MATCH_ANY);
        SYS(SYS_futex, own->tid_word, FUTEX_WAKE, 1);
    }
    wake_waiters_for_locks_of(thread);
}

void futexes_reset_after_fork(void) {
    if (has_had_waiters) memset(buckets, 0, sizeof buckets);
}
