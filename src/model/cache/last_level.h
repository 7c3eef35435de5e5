// The last-level cache, which the cores of a process may share.
//
// Their outer stages then run at the same time, each on a batch that the interleaver has just
// finished. A batch is far smaller than the cache, so the order of two batches' misses hardly
// matters, and it is enough that only one at a time uses a set.
#pragma once

#include "model/cache/recency.h"

#include <glib.h>

// Enough that two cores seldom want the same one.
enum { LAST_LEVEL_LOCKS = 64 };

typedef struct {
    _Alignas(HOST_LINE_BYTES) GMutex mutex;
} SetLock;

// It is counted by reference.
typedef struct {
    unsigned line_shift;
    Recency cache;
    uint32_t
        share_ways; // the most recent ways of each set, which other processes would leave alone
    _Atomic bool is_shared;
    size_t size_bytes;
    _Atomic unsigned references;
    SetLock locks[LAST_LEVEL_LOCKS];
} LastLevel;

LastLevel *last_level_new(const CpuModel *model);
// Returns a reference for another core. That core must not use it until the first one's outer stage
// has finished any batch that it is at now.
LastLevel *last_level_share(LastLevel *last);
void last_level_unref(LastLevel *last); // which may be NULL

// Returns what last_level_unlock() needs.
static inline GMutex *last_level_lock(LastLevel *last, uint64_t line) {
    if (G_LIKELY(!last->is_shared)) return NULL;
    GMutex *mutex = &last->locks[recency_set_number(&last->cache, line) % LAST_LEVEL_LOCKS].mutex;
    g_mutex_lock(mutex);
    return mutex;
}

static inline void last_level_unlock(GMutex *mutex) {
    if (G_UNLIKELY(mutex)) g_mutex_unlock(mutex);
}
