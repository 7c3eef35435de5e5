#include "jobs/persistent_worker.h"

#include "base/error.h"
#include "jobs/job_files.h"
#include "jobs/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKER_SOCKET = STDERR_FILENO + 1 };

// A job's folder goes through the socket, and one byte comes back when the job is done.
struct PersistentWorker {
    pid_t pid;
    int socket;
};

static bool do_jobs(pid_t pool) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Supervisor) supervisor = supervisor_new(&error);
    char job_folder[PATH_MAX];
    while (recv(WORKER_SOCKET, job_folder, sizeof job_folder, 0) > 0) {
        if (!supervisor || !supervisor_do_job(supervisor, job_folder, &error)) {
            g_autofree char *log_path = g_build_filename(job_folder, JOB_FILE_LOG, NULL);
            g_file_set_contents(log_path, error->message, -1, NULL);
            return false;
        }
        if (send(WORKER_SOCKET, "", 1, MSG_NOSIGNAL) == 1) kill(pool, SIGCHLD);
    }
    return true;
}

// The other descriptors are closed, since they hold the pool's locks and other workers' sockets.
static _Noreturn void become_worker(int socket, pid_t pool) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(socket, WORKER_SOCKET);
    fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC);
    closefrom(WORKER_SOCKET + 1);
    _exit(do_jobs(pool) ? 0 : ERROR_FAILED);
}

PersistentWorker *persistent_worker_new(GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set(error, ERROR_FAILED, "cannot start a job: %s", g_strerror(errno));
        return NULL;
    }
    // Signals wait until the child has its own handling, since the pool's would swallow them.
    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual);
    pid_t pool = getpid(), pid = fork();
    if (pid == 0) become_worker(ends[1], pool);
    if (pid < 0) error_set(error, ERROR_FAILED, "cannot start a job: %s", g_strerror(errno));
    sigprocmask(SIG_SETMASK, &usual, NULL);
    close(ends[1]);
    if (pid > 0) return g_memdup2(&(PersistentWorker){pid, ends[0]}, sizeof(PersistentWorker));
    close(ends[0]);
    return NULL;
}

pid_t persistent_worker_id(const PersistentWorker *worker) {
    return worker->pid;
}

void persistent_worker_give(PersistentWorker *worker, const char *job_folder) {
    send(worker->socket, job_folder, strlen(job_folder) + 1, MSG_NOSIGNAL);
}

bool persistent_worker_is_done(PersistentWorker *worker) {
    return recv(worker->socket, &(char){0}, 1, MSG_DONTWAIT) == 1;
}

void persistent_worker_free(PersistentWorker *worker) {
    close(worker->socket);
    waitpid(worker->pid, NULL, 0);
    g_free(worker);
}
