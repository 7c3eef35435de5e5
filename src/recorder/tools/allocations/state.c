#include "recorder/tools/allocations/state.h"

#include "recorder/core/lock.h"

const Tool *allocations_self;
AllocationSettings allocation_settings;

static Lock lock;

// The lock is held for some tens of nanoseconds, so a short spin nearly always spares a sleep.
void accounts_lock(void) {
    enum { SPINS = 100 };
    if (thread_is_alone()) return;
    for (unsigned spin = 0; spin < SPINS; spin++) {
        if (lock.state == LOCK_FREE && lock_try(&lock)) return;
        arch_pause();
    }
    lock_take(&lock);
}

// The last other thread may have ended meanwhile, so the lock's own state decides.
void accounts_unlock(void) {
    if (lock.state != LOCK_FREE) lock_release(&lock);
}
