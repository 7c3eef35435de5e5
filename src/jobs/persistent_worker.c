#include "jobs/persistent_worker.h"

#include "base/error.h"
#include "base/pages.h"
#include "collect/pmu/target.h"
#include "jobs/job_files.h"
#include "jobs/job_run.h"
#include "jobs/worker_parts.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OWN_SOCKET = STDERR_FILENO + 1, STACK_BYTES = 8 << 20 };

typedef struct {
    sigset_t awaited;
    char *stack; // for a child, until its exec
    pid_t group; // for the commands
} Server;

// Shared with the child, while its parent waits for the exec.
typedef struct {
    char **argv;
    pid_t group;
    gint64 began_us;
    int failure; // an errno
} Start;

// A command must not lead its group: setsid() would fail, and setsid(1) would return at once. So
// the leader is a child that has ended, and whose group lasts until it is reaped. It is made with
// no exit signal, which hides it from every wait without __WCLONE.
static pid_t make_group(void) {
    pid_t leader = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (leader == 0) _exit(setpgid(0, 0));
    if (leader < 0) _exit(ERROR_FAILED);
    waitid(P_PID, (id_t)leader, &(siginfo_t){0}, WEXITED | WNOWAIT | (int)__WCLONE);
    return leader;
}

static _Noreturn void leave(const Server *server, int status) {
    waitpid(server->group, NULL, (int)__WCLONE);
    _exit(status);
}

static int become_command(void *data) {
    Start *start = data;
    worker_set_up_child();
    setpgid(0, start->group);
    start->began_us = g_get_monotonic_time();
    execvp(start->argv[0], start->argv);
    start->failure = errno;
    _exit(ERROR_FAILED);
}

static bool run_once(const Server *server, const Job *job, JobResult *result, GError **error) {
    g_autoptr(Orphans) orphans = orphans_adopt();
    Start start = {.argv = job->argv, .group = server->group};
    pid_t command = clone(become_command, server->stack + STACK_BYTES,
                          CLONE_VM | CLONE_VFORK | SIGCHLD, &start);
    if (command < 0)
        return error_set(error, ERROR_FAILED, "cannot start a process: %s", g_strerror(errno));
    ChildEnding ending = worker_await(command, job->time_limit_s, &server->awaited, orphans);
    gint64 ended_us = g_get_monotonic_time();
    if (ending != CHILD_ENDED) kill(command, SIGKILL);
    int status;
    waitpid(command, &status, 0);
    OrphansState left =
        ending == CHILD_ENDED && !job->may_leave_processes ? orphans_await(orphans) : ORPHANS_NONE;
    if (left == ORPHANS_ENDED) ended_us = g_get_monotonic_time();
    if (left == ORPHANS_RUNNING) warnings_add_incomplete(&result->warnings, ORPHANS_WARNING);
    double wall_s = (double)(ended_us - start.began_us) / G_USEC_PER_SEC;
    kill(-server->group, SIGKILL);
    kill(-command, SIGKILL); // if it made a group of its own
    if (ending == CHILD_CANCELLED) leave(server, ERROR_FAILED);
    if (start.failure) {
        g_autoptr(GError) cause = NULL;
        target_refuse_command(job->argv[0], start.failure, &cause);
        job_note_not_started(result, cause);
    } else if (ending == CHILD_TOO_SLOW) {
        worker_note_timeout(job, result);
    } else {
        int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        g_array_append_val(result->wall_s.values, wall_s);
        job_note_ending(result, signal ? 128 + signal : WEXITSTATUS(status), signal);
    }
    return true;
}

static bool do_runs(const Server *server, const Job *job, const char *job_folder, JobResult *result,
                    GError **error) {
    if (!worker_enter_folder(job, result, error)) return false;
    for (uint32_t run = 0; run < job->runs && result->status == JOB_SUCCEEDED; run++)
        if (!worker_redirect(job, job_folder, error) || !run_once(server, job, result, error))
            return false;
    return result->status == JOB_SUCCEEDED || worker_had_disk_space(job, job_folder, error);
}

static bool do_job(const Server *server, const char *job_folder, GError **error) {
    const Job *job = job_read(job_folder, error);
    if (!job) return false;
    char **own_environment = environ;
    g_autoptr(JobResult) result = job_result_new(0);
    g_autoptr(GError) failure = NULL;
    do_runs(server, job, job_folder, result, &failure);
    environ = own_environment;
    return job_result_write(result, failure, job_folder, error);
}

static _Noreturn void serve(int socket, pid_t pool) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(socket, OWN_SOCKET);
    fcntl(OWN_SOCKET, F_SETFD, FD_CLOEXEC);
    closefrom(OWN_SOCKET + 1);
    Server server = {worker_take_signals(), pages_new(STACK_BYTES), 0};
    server.group = make_group();
    char folder[PATH_MAX];
    for (GError *error = NULL; recv(OWN_SOCKET, folder, sizeof folder, 0) > 0;) {
        if (!do_job(&server, folder, &error)) {
            g_file_set_contents(g_build_filename(folder, "log", NULL), error->message, -1, NULL);
            leave(&server, ERROR_FAILED);
        }
        if (send(OWN_SOCKET, "", 1, MSG_NOSIGNAL) == 1) kill(pool, SIGCHLD);
    }
    leave(&server, 0);
}

// Signals wait until the child has its own handling, since ours would swallow them.
Resident *resident_new(GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set(error, ERROR_FAILED, "cannot start a job: %s", g_strerror(errno));
        return NULL;
    }
    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual);
    pid_t pool = getpid(), pid = fork();
    if (pid == 0) serve(ends[1], pool);
    if (pid < 0) error_set(error, ERROR_FAILED, "cannot start a job: %s", g_strerror(errno));
    sigprocmask(SIG_SETMASK, &usual, NULL);
    close(ends[1]);
    if (pid > 0) return g_memdup2(&(Resident){pid, ends[0]}, sizeof(Resident));
    close(ends[0]);
    return NULL;
}

void resident_give(Resident *resident, const char *job_folder) {
    send(resident->socket, job_folder, strlen(job_folder) + 1, MSG_NOSIGNAL);
}

bool resident_is_done(Resident *resident) {
    return recv(resident->socket, &(char){0}, 1, MSG_DONTWAIT) == 1;
}

void resident_free(Resident *resident) {
    close(resident->socket);
    waitpid(resident->pid, NULL, 0);
    g_free(resident);
}
