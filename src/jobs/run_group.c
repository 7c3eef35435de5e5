#include "jobs/run_group.h"

#include "base/error.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// It lies in shared memory.
struct RunGroup {
    // A child that has ended, and whose group lasts until it is reaped. The command must not be the
    // leader: its setsid() would fail, and setsid(1) would fork and return at once.
    pid_t leader;
    volatile pid_t command;  // 0 between runs
    _Atomic gint64 began_us; // the same
};

static pid_t start_leader(void) {
    pid_t leader = vfork();
    if (leader == 0) _exit(setpgid(0, 0)); // NOLINT(clang-analyzer-unix.Vfork)
    return leader;
}

RunGroup *run_group_new(GError **error) {
    RunGroup *group =
        mmap(NULL, sizeof *group, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t leader = group == MAP_FAILED ? -1 : start_leader();
    if (leader < 0) {
        error_set(error, ERROR_FAILED, "cannot make a process group: %s", g_strerror(errno));
        if (group != MAP_FAILED) munmap(group, sizeof *group);
        return NULL;
    }
    group->leader = leader;
    return group;
}

void run_group_free(RunGroup *group) {
    waitpid(group->leader, NULL, 0);
    munmap(group, sizeof *group);
}

void run_group_begin_run(RunGroup *group) {
    setpgid(0, group->leader);
    group->began_us = g_get_monotonic_time();
}

volatile pid_t *run_group_command_id(RunGroup *group) {
    return &group->command;
}

void run_group_end_run(RunGroup *group) {
    setpgid(0, 0);
    run_group_kill(group);
}

double run_group_elapsed_s(const RunGroup *group) {
    gint64 began_us = group->began_us;
    return began_us ? (double)(g_get_monotonic_time() - began_us) / G_USEC_PER_SEC : 0;
}

// A command that has left the group leads a group of its own.
void run_group_kill(RunGroup *group) {
    kill(-group->leader, SIGKILL);
    pid_t command = group->command;
    if (command) kill(-command, SIGKILL);
    group->command = 0;
    group->began_us = 0;
}
