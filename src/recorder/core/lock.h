// A lock between the threads of one address space. Unlike libc's, it needs no thread pointer.
//
// It is a futex with three states. A thread that has to wait sets LOCK_CONTENDED, so only then does
// the release need a system call.
#pragma once

#include "recorder/linux/sys.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <time.h>

enum { LOCK_FREE, LOCK_TAKEN, LOCK_CONTENDED };

typedef struct {
    _Atomic uint32_t state;
    _Atomic bool spins; // in place of sleeping, which a system-call filter may forbid
} Lock;

static inline bool lock_try(Lock *lock) {
    uint32_t expected = LOCK_FREE;
    return atomic_compare_exchange_strong(&lock->state, &expected, LOCK_TAKEN);
}

static inline void lock_take(Lock *lock) {
    // Nobody wakes a thread that was asleep when the lock began to spin, so a sleep has a limit.
    static const struct timespec timeout = {.tv_nsec = 50 * 1000 * 1000};
    if (lock_try(lock)) return;
    while (atomic_exchange(&lock->state, LOCK_CONTENDED) != LOCK_FREE)
        if (!lock->spins)
            SYS(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED, &timeout);
}

static inline void lock_release(Lock *lock) {
    if (atomic_exchange(&lock->state, LOCK_FREE) == LOCK_CONTENDED && !lock->spins)
        SYS(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}
