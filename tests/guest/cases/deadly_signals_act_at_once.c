// A translator that catches deadly signals, to save its trace first, must not change what they do.
#include "check.h"

#include <sched.h>

static void *kill_process_then_exit(void *unused) {
    kill(getpid(), SIGTERM);
    _exit(1);
    return unused;
}

static void kill_from_thread(void) {
    join_thread(start_thread(kill_process_then_exit, NULL));
}

static void survive_as_init(void) {
    CHECK(getpid() == 1 && !kill(1, SIGTERM) && !raise(SIGSEGV));
    alarm_in_us(1000);
    CHECK(!usleep(20000));
}

static void crash_as_init(void) {
    *(volatile unsigned char *)map_pages(1, PROT_NONE) = 1;
}

static void (*init_body)(void);

static void run_init(void) {
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID)) _exit(ENOSYS);
    _exit(-in_child(init_body));
}

int main(void) {
    for (int i = 0; i < 10; i++) CHECK(in_child(kill_from_thread) == -SIGTERM);
    init_body = survive_as_init;
    int status = in_child(run_init);
    if (status == ENOSYS) return skip("user namespaces");
    CHECK(status == 0);
    init_body = crash_as_init;
    CHECK(in_child(run_init) == SIGSEGV);
    return pass();
}
