#include "recorder/linux/outliving.h"

#include "recorder/linux/sys.h"
#include "recorder/recorder.h"

#include <sys/wait.h>

static struct { int parent_pid, pid; } last_init;

void outliving_note_namespace(const Thread *thread, int init_pid) {
    last_init.parent_pid = thread->pid;
    last_init.pid = init_pid;
}

// The init of bwrap's sandbox reports the status of the sandboxed program, and only then exits. Its
// parent exits on that report, and may take the init with it. The init is given time to win that
// race.
static void let_init_end(const Thread *thread) {
    enum { NAP_NS = 500000, MOST_NAPS = 1000 };
    if (last_init.parent_pid != thread->pid || recorder.filtered) return;
    for (int nap = 0; nap < MOST_NAPS; nap++) {
        siginfo_t ended = {0};
        if (SYS(SYS_waitid, P_PID, last_init.pid, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL) ||
            ended.si_pid)
            return;
        SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS});
    }
}

static void note_end(const Thread *thread, bool ends_process) {
    ArenaHeader *arena = recorder.arena;
    if (thread->in_first_process && ends_process) atomic_store(&arena->first_process_ended, 1);
    if (!thread->in_first_process && atomic_load(&arena->first_process_ended))
        atomic_store(&arena->was_outlived, 1);
}

void outliving_note_exit(Thread *thread, bool ends_process) {
    if (ends_process) let_init_end(thread);
    note_end(thread, ends_process || thread_is_alone());
}

// A process that was killed from outside has not outlived anything, though it may take a moment to
// die: scripts end with `kill $helper` and do not wait, and Ctrl-C reaches all processes at once.
void outliving_note_death(Thread *thread, const siginfo_t *info, bool is_fault) {
    bool is_own_doing = is_fault || (info->si_code != SI_KERNEL && info->si_pid == thread->pid);
    if (thread->in_first_process || is_own_doing) note_end(thread, true);
}
