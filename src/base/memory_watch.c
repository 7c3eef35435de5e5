#include "base/memory_watch.h"

#include "base/cgroup.h"

#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>

enum {
    NEARLY_FULL_PERCENT = 85,
    FASTEST_BYTES_PER_US = 4000, // at which a program takes new memory
    SHORTEST_SLEEP_US = 2000,
    LONGEST_SLEEP_US = 1000000,
};

static MemoryWarner *warner;

void memory_watch_set_warner(MemoryWarner *warn) {
    warner = warn;
}

static void *watch(G_GNUC_UNUSED void *data) {
    const MemoryLimit *limit = cgroup_memory_limit();
    const uint64_t nearly_full = limit->limit_bytes / 100 * NEARLY_FULL_PERCENT;
    uint64_t used;
    while ((used = cgroup_memory_used(limit)) < nearly_full) {
        const uint64_t safe_us = (nearly_full - used) / FASTEST_BYTES_PER_US;
        g_usleep(CLAMP(safe_us, SHORTEST_SLEEP_US, LONGEST_SLEEP_US));
    }
    warner("%" PRIu64 " MiB are in use of this cgroup's memory limit of %" PRIu64
           " MiB, at which the kernel may kill misscope or the program; " MEMORY_LIMIT_ADVICE,
           used >> 20, limit->limit_bytes >> 20);
    return NULL;
}

void memory_watch_start(void) {
    static bool has_started;
    if (has_started || !warner || !cgroup_memory_limit()->limit_bytes) return;
    has_started = true;
    // The thread inherits this mask, and so takes no signal that the others wait for.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    g_thread_unref(g_thread_new("misscope-memory", watch, NULL));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
