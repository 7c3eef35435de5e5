// Guards the blocks and the stacks. It may be taken under the recorder's lock, but not the reverse.
#pragma once

#include "recorder/core/thread.h"

extern _Atomic bool heap_is_locked;

void heap_lock_wait(void);

// The only thread of a process need not lock, since it starts no other before it unlocks.
static inline void heap_lock(void) {
    if (!thread_is_alone() && atomic_exchange_explicit(&heap_is_locked, true, memory_order_acquire))
        heap_lock_wait();
}

static inline void heap_unlock(void) {
    atomic_store_explicit(&heap_is_locked, false, memory_order_release);
}
