#include "base/address_space.h"

#include <glib.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
    uint64_t bytes;
    char text[80];
} Limit;

static void *read_limit(void *result) {
    Limit *limit = result;
    struct rlimit all, data;
    getrlimit(RLIMIT_AS, &all);
    getrlimit(RLIMIT_DATA, &data);
    limit->bytes = MIN(all.rlim_cur, data.rlim_cur);
    g_snprintf(limit->text, sizeof limit->text, "the limit on %s is %" PRIu64 " MiB",
               limit->bytes == all.rlim_cur ? "address space (ulimit -v)" : "data (ulimit -d)",
               limit->bytes >> 20);
    return limit;
}

static const Limit *the_limit(void) {
    static GOnce once = G_ONCE_INIT;
    static Limit limit;
    return g_once(&once, read_limit, &limit);
}

uint64_t address_space_limit_bytes(void) {
    return the_limit()->bytes;
}

const char *address_space_limit_text(void) {
    return the_limit()->bytes == RLIM_INFINITY ? NULL : the_limit()->text;
}

bool address_space_can_spare(uint64_t size_bytes) {
    if (the_limit()->bytes == RLIM_INFINITY) return true;
    g_autofree char *sizes = NULL; // the first is of all mappings, in pages
    if (!g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL)) return false;
    const uint64_t used_bytes = g_ascii_strtoull(sizes, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
    return used_bytes + size_bytes <= the_limit()->bytes / 2;
}

void address_space_economise(void) {
    if (the_limit()->bytes != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
}
