#include "jobs/small_peak.h"

#include "base/error.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// The shell forks, tells us the child's id, and ends. The child, now ours, goes on when we hang up.
static const char script[] =
    "exec 3<&0; { read -r go <&3; exec \"$@\" 3<&-; } </dev/null & echo $! >&3";

static pid_t start_orphan(char **argv, const int *ends) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/bin/sh", "-c", script, "sh", NULL);
    g_strv_builder_addv(builder, (const char **)argv);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    pid_t shell;
    int status;
    char reply[32] = "";
    if (!g_spawn_async_with_fds(NULL, words, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &shell,
                                ends[1], -1, -1, NULL) ||
        waitpid(shell, &status, 0) != shell || status != 0 ||
        read(ends[0], reply, sizeof reply - 1) <= 0)
        return 0;
    return (pid_t)g_ascii_strtoll(reply, NULL, 10);
}

bool small_peak_measure(char **argv, TargetResult *result, GError **error) {
    int ends[2];
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, ERROR_FAILED, "cannot measure peak memory: %s", g_strerror(errno));
    pid_t command = start_orphan(argv, ends);
    close(ends[0]);
    close(ends[1]);
    int status;
    struct rusage usage;
    if (command <= 0 || wait4(command, &status, 0, &usage) != command)
        return error_set(error, ERROR_FAILED, "cannot measure peak memory: /bin/sh did not run");
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->exit_status = result->signal ? 128 + result->signal : WEXITSTATUS(status);
    result->peak_bytes = (uint64_t)usage.ru_maxrss * 1024;
    return true;
}
