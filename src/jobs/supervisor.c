#include "jobs/supervisor.h"

#include "base/error.h"
#include "base/text.h"
#include "jobs/job_files.h"
#include "jobs/job_run.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// Each message on the socket is one text with its null: a job's folder in one direction, and in the
// other an error's message, or "" once the result has been written.
enum { MAX_MESSAGE_BYTES = 2 * PATH_MAX };

struct Supervisor {
    RunGroup *group;
    int cancellation; // a signalfd
    pid_t measuring;  // 0 while there is no measuring process
    int socket;       // to that process
};

Supervisor *supervisor_new(GError **error) {
    sigset_t cancelling;
    sigemptyset(&cancelling);
    sigaddset(&cancelling, SIGTERM);
    sigaddset(&cancelling, SIGINT);
    sigaddset(&cancelling, SIGHUP);
    for (int number = 1; number < SIGRTMIN; number++) signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &cancelling, NULL);
    int cancellation = signalfd(-1, &cancelling, SFD_CLOEXEC);
    if (cancellation < 0) {
        error_set(error, ERROR_FAILED, "cannot wait for signals: %s", g_strerror(errno));
        return NULL;
    }
    RunGroup *group = run_group_new(error);
    if (group)
        return g_memdup2(&(Supervisor){group, .cancellation = cancellation}, sizeof(Supervisor));
    close(cancellation);
    return NULL;
}

static _Noreturn void measure_jobs(int socket, RunGroup *group) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    char job_folder[MAX_MESSAGE_BYTES];
    while (recv(socket, job_folder, sizeof job_folder, 0) > 0) {
        g_autoptr(GError) error = NULL;
        const char *answer = job_run(job_folder, group, &error) ? "" : error->message;
        send(socket, answer, strlen(answer) + 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool start_measuring_process(Supervisor *supervisor, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, ERROR_FAILED, "cannot make a socket: %s", g_strerror(errno));
    pid_t child = fork();
    int cause = errno;
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0) measure_jobs(ends[1], supervisor->group);
    if (child < 0) {
        close(ends[0]);
        return error_set(error, ERROR_FAILED, "cannot start a process: %s", g_strerror(cause));
    }
    supervisor->measuring = child;
    supervisor->socket = ends[0];
    return true;
}

// The measuring process goes first, so that it cannot start another command.
static ProcessEnding kill_measuring_process(Supervisor *supervisor) {
    g_assert(supervisor->measuring > 0);
    int status = 0;
    kill(supervisor->measuring, SIGKILL);
    waitpid(supervisor->measuring, &status, 0);
    run_group_kill(supervisor->group);
    close(supervisor->socket);
    supervisor->measuring = 0;
    return process_ending(status);
}

void supervisor_free(Supervisor *supervisor) {
    if (supervisor->measuring) kill_measuring_process(supervisor);
    run_group_free(supervisor->group);
    close(supervisor->cancellation);
    g_free(supervisor);
}

typedef enum { WAIT_ANSWERED, WAIT_TIMED_OUT, WAIT_CANCELLED } JobWait;

// The limit is for each run. A new run sends no message, which would wake this process while the
// command is being timed. Instead the wait is taken up again if the run proves to be a later one.
static JobWait await_answer(const Supervisor *supervisor, double limit_s) {
    struct pollfd awaited[] = {{supervisor->cancellation, POLLIN, 0},
                               {supervisor->socket, POLLIN, 0}};
    for (;;) {
        double left_s = limit_s - run_group_elapsed_s(supervisor->group);
        if (limit_s > 0 && left_s <= 0) return WAIT_TIMED_OUT;
        int wait_ms = limit_s > 0 ? (int)MIN(ceil(left_s * 1000), INT_MAX) : -1;
        if (poll(awaited, G_N_ELEMENTS(awaited), wait_ms) > 0)
            return awaited[0].revents ? WAIT_CANCELLED : WAIT_ANSWERED;
    }
}

static bool take_answer(Supervisor *supervisor, GError **error) {
    char answer[MAX_MESSAGE_BYTES + 1] = "";
    if (recv(supervisor->socket, answer, MAX_MESSAGE_BYTES, 0) > 0)
        return !*answer || error_set(error, ERROR_FAILED, "%s", answer);
    g_autofree char *ending = process_ending_text(kill_measuring_process(supervisor));
    return error_set(error, ERROR_FAILED, "the process that measures ended with %s", ending);
}

static bool write_timeout(const Job *job, const char *job_folder, GError **error) {
    g_autoptr(JobResult) result = job_result_new(g_strv_length(job->events));
    job_result_fail(result, JOB_TIMED_OUT, "was stopped at its time limit of %s",
                    text_duration(job->time_limit_s).text);
    return job_result_write(result, NULL, job_folder, error);
}

bool supervisor_do_job(Supervisor *supervisor, const char *job_folder, GError **error) {
    g_assert(strlen(job_folder) < MAX_MESSAGE_BYTES);
    if (!supervisor->measuring && !start_measuring_process(supervisor, error)) return false;
    g_autoptr(StoredJob) stored = job_read(job_folder, error);
    if (!stored) return false;
    send(supervisor->socket, job_folder, strlen(job_folder) + 1, MSG_NOSIGNAL);
    JobWait wait = await_answer(supervisor, stored->job.time_limit_s);
    if (wait == WAIT_ANSWERED) return take_answer(supervisor, error);
    kill_measuring_process(supervisor);
    return wait == WAIT_TIMED_OUT ? write_timeout(&stored->job, job_folder, error)
                                  : error_set(error, ERROR_FAILED, "the job was cancelled");
}
