#include "recorder/tools/heap/heap_lock.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <time.h>

_Alignas(64) _Atomic bool heap_is_locked;

// Moving the allocator's state to another processor takes longer than several allocations. So a
// thread that finds it in use stays away for a while, which lets its holder allocate many times in
// a row.
void heap_lock_wait(void) {
    enum { FIRST_PAUSES = 64, MOST_PAUSES = 1024, SLEEP_NS = 50000 };
    unsigned pauses = FIRST_PAUSES;
    do {
        if (pauses > MOST_PAUSES && !recorder.filtered) {
            SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
            continue;
        }
        for (unsigned i = 0; i < pauses; i++) arch_pause();
        if (pauses <= MOST_PAUSES) pauses *= 4;
    } while (atomic_exchange_explicit(&heap_is_locked, true, memory_order_acquire));
}
