#include "recorder/linux/namespace_init.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <sys/wait.h>

static struct { int parent_pid, pid; } last_init;

void namespace_init_note(const Thread *thread, int init_pid) {
    last_init.parent_pid = thread->pid;
    last_init.pid = init_pid;
}

void namespace_init_await(const Thread *thread) {
    enum { NAP_NS = 500 * 1000, MOST_NAPS = 1000 }; // half a second in all
    if (last_init.parent_pid != thread->pid || recorder.filtered) return;
    for (int nap = 0; nap < MOST_NAPS; nap++) {
        siginfo_t ended = {0};
        if (SYS(SYS_waitid, P_PID, last_init.pid, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL) ||
            ended.si_pid)
            return;
        SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS});
    }
}
