// flags: -static
// mlockall locks the program's memory, and does not count a translator's against the limit.
#include "check.h"

enum { NOBODY = 65534, LIMIT = 4 * MIB };

static size_t locked_bytes(void) {
    char status[4096];
    read_file("/proc/self/status", status, sizeof status);
    return 1024 * strtoul(strstr(status, "VmLck:") + strlen("VmLck:"), NULL, 10);
}

static int is_resident(void *page) {
    unsigned char state = 0;
    CHECK(!mincore(page, PAGE, &state));
    return state & 1;
}

static void map_unlocked(void) {
    CHECK(!is_resident(map_pages(1, READ_WRITE)) && locked_bytes() == 0);
}

int main(void) {
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){LIMIT, LIMIT})) return skip("4 MiB to lock");
    if (!geteuid() && setuid(NOBODY)) return skip("a user whom the limit binds");
    unsigned char *before = map_pages(1, READ_WRITE);
    CHECK_FAILS(mlockall(MCL_ONFAULT), EINVAL);
    CHECK(!is_resident(before) && !mlockall(MCL_CURRENT | MCL_FUTURE) && is_resident(before));
    size_t locked = locked_bytes();
    CHECK(is_resident(map_pages(16, READ_WRITE)) && locked_bytes() == locked + 16 * PAGE);
    CHECK_FAILS(mmap(NULL, LIMIT, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), EAGAIN);
    CHECK(in_child(map_unlocked) == 0 && !munlockall());
    map_unlocked();
    map_pages(LIMIT / PAGE, READ_WRITE);
    CHECK_FAILS(mlockall(MCL_CURRENT), ENOMEM);
    CHECK(locked_bytes() == 0);
    return pass();
}
