// The worker is two processes. The inner one leads a process group, takes on the job's folder,
// environment and streams, and measures. The outer one keeps the time limit and kills that group.
#include "jobs/worker.h"

#include "base/error.h"
#include "base/text.h"
#include "jobs/job_files.h"
#include "jobs/job_run.h"
#include "jobs/worker_parts.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NEW_RUN_SIGNAL = SIGUSR1 }; // from the inner process: the time limit starts anew
enum { ERRORS_RESERVE_BYTES = 256 << 10, FULL_DISK_LINES = 100 };

static bool write_setting(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0) return false;
    bool written = write(file, text, strlen(text)) >= 0;
    close(file);
    return written;
}

// Whoever may not mount can often do so in a user namespace, in which they keep their own ids.
static bool unshare_as_user(void) {
    g_autofree char *user = g_strdup_printf("%u %u 1", geteuid(), geteuid());
    g_autofree char *group = g_strdup_printf("%u %u 1", getegid(), getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group);
}

static bool mount_own_folder(const Job *job) {
    return (unshare(CLONE_NEWNS) == 0 || unshare_as_user()) &&
           mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
           mount(job->own_folder, job->seen_at, NULL, MS_BIND, NULL) == 0;
}

// A namespace cannot be left, and some systems grant one in which nothing is allowed.
static bool mounting_works(const Job *job) {
    pid_t trial = fork();
    if (trial == 0) _exit(!mount_own_folder(job));
    int status;
    return trial > 0 && waitpid(trial, &status, 0) == trial && status == 0;
}

static char *in_own_folder(const Job *job, const char *text) {
    GString *changed = g_string_new(text);
    g_string_replace(changed, job->seen_at, job->own_folder, 0);
    return g_string_free(changed, false);
}

static void move_to_own_folder(const Job *job, char **words) {
    for (char **word = words; *word; word++) *word = in_own_folder(job, *word);
}

bool worker_enter_folder(const Job *job, JobResult *result, GError **error) {
    bool is_elsewhere = *job->own_folder && strcmp(job->own_folder, job->seen_at) != 0;
    result->saw_own_path = is_elsewhere && !(mounting_works(job) && mount_own_folder(job));
    if (result->saw_own_path) {
        move_to_own_folder(job, job->argv);
        move_to_own_folder(job, job->environment);
    }
    environ = job->environment;
    g_autofree char *moved = result->saw_own_path ? in_own_folder(job, job->folder) : NULL;
    if (chdir(moved ? moved : job->folder) == 0) return true;
    if (errno != ENOENT && errno != ENOTDIR)
        return error_set(error, ERROR_FAILED, "cannot enter %s: %s", job->folder,
                         g_strerror(errno));
    result->status = JOB_NOT_STARTED;
    result->exit_status = ERROR_NOT_FOUND;
    result->message = g_strdup_printf("did not start: there is no folder %s", job->folder);
    return true;
}

static bool redirect(int stream, const char *folder, const char *name, GError **error) {
    g_autofree char *path = g_build_filename(name ? folder : "/dev/null", name, NULL);
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return (file >= 0 && dup2(file, stream) >= 0 && close(file) == 0) ||
           error_set(error, ERROR_FAILED, "cannot open %s: %s", path, g_strerror(errno));
}

bool worker_had_disk_space(const Job *job, const char *job_folder, GError **error) {
    static const char *const names[] = {"errors", "output"};
    g_autoptr(GRegex) complaint = g_regex_new(".*(no space left on device|disk quota exceeded).*",
                                              G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(job_folder, names[i], NULL);
        g_autofree char *tail = job_file_last_lines(path, FULL_DISK_LINES);
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(complaint, tail, 0, &match)) continue;
        g_autofree char *line = g_match_info_fetch(match, 0), *printable = text_printable(line);
        return error_set(error, ERROR_FAILED,
                         "a job in %s ran out of disk space (%s); free some, or use --work-dir",
                         job->folder, printable);
    }
    return true;
}

bool worker_redirect(const Job *job, const char *job_folder, GError **error) {
    if (!redirect(STDIN_FILENO, NULL, NULL, error) ||
        !redirect(STDOUT_FILENO, job_folder, job->keeps_output ? "output" : NULL, error) ||
        !redirect(STDERR_FILENO, job_folder, "errors", error))
        return false;
    // Room to complain of a full disk, on the file systems that can keep some.
    fallocate(STDERR_FILENO, FALLOC_FL_KEEP_SIZE, 0, ERRORS_RESERVE_BYTES);
    return true;
}

static bool do_runs(const Job *job, const char *job_folder, JobResult *result, GError **error) {
    if (!worker_enter_folder(job, result, error)) return false;
    for (uint32_t run = 0; run < job->runs && result->status == JOB_SUCCEEDED; run++) {
        kill(getppid(), NEW_RUN_SIGNAL);
        if (!worker_redirect(job, job_folder, error) || !job_measure_run(job, result, error))
            return false;
    }
    return result->status == JOB_SUCCEEDED || worker_had_disk_space(job, job_folder, error);
}

sigset_t worker_take_signals(void) {
    static const int signals[] = {SIGCHLD, NEW_RUN_SIGNAL, SIGTERM, SIGINT, SIGHUP};
    sigset_t awaited;
    sigemptyset(&awaited);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) sigaddset(&awaited, signals[i]);
    for (int number = 1; number < SIGRTMIN; number++) signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &awaited, NULL);
    return awaited;
}

void worker_set_up_child(void) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void run_inner(const Job *job, const char *job_folder) {
    worker_set_up_child();
    int log = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    JobResult *result = job_result_new(g_strv_length(job->events));
    GError *failure = NULL, *error = NULL;
    do_runs(job, job_folder, result, &failure);
    if (job_result_write(result, failure, job_folder, &error)) _exit(0);
    dprintf(log, "%s\n", error->message);
    _exit(ERROR_FAILED);
}

ChildEnding worker_await(pid_t child, double limit_s, const sigset_t *awaited, Orphans *orphans) {
    gint64 began_us = g_get_monotonic_time();
    for (;;) {
        gint64 left_us =
            MAX(began_us + (gint64)(limit_s * G_USEC_PER_SEC) - g_get_monotonic_time(), 0);
        struct timespec left = {left_us / G_USEC_PER_SEC, left_us % G_USEC_PER_SEC * 1000};
        int received = sigtimedwait(awaited, NULL, limit_s > 0 ? &left : NULL);
        if (received == NEW_RUN_SIGNAL) began_us = g_get_monotonic_time();
        if (received < 0 && errno == EAGAIN) return CHILD_TOO_SLOW;
        if (received > 0 && received != SIGCHLD && received != NEW_RUN_SIGNAL)
            return CHILD_CANCELLED;
        if (orphans) orphans_reap(orphans, child);
        siginfo_t ended = {0};
        waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT);
        if (ended.si_pid) return CHILD_ENDED;
    }
}

void worker_note_timeout(const Job *job, JobResult *result) {
    result->status = JOB_TIMED_OUT;
    result->exit_status = 128 + SIGKILL;
    result->message = g_strdup_printf("was stopped at its time limit of %s",
                                      text_duration(job->time_limit_s).text);
}

static bool write_timeout(const Job *job, const char *job_folder, GError **error) {
    g_autoptr(JobResult) result = job_result_new(g_strv_length(job->events));
    worker_note_timeout(job, result);
    return job_result_write(result, NULL, job_folder, error);
}

bool worker_run(const char *job_folder, GError **error) {
    const Job *job = job_read(job_folder, error);
    bool is_ours;
    if (!job || !job_claim(job_folder, &is_ours, error)) return false;
    if (!is_ours) {
        if (!job_has_result(job_folder))
            fputs("the job was started before, and runs only once\n", stderr);
        return true;
    }
    sigset_t awaited = worker_take_signals();
    pid_t inner = fork();
    if (inner == 0) run_inner(job, job_folder);
    if (inner < 0)
        return error_set(error, ERROR_FAILED, "cannot start a process: %s", g_strerror(errno));
    setpgid(inner, inner);
    ChildEnding ending = worker_await(inner, job->time_limit_s, &awaited, NULL);
    kill(-inner, SIGKILL);
    int status;
    waitpid(inner, &status, 0);
    if (ending == CHILD_TOO_SLOW) return write_timeout(job, job_folder, error);
    if (ending == CHILD_CANCELLED) return error_set(error, ERROR_FAILED, "the job was cancelled");
    return status == 0 ||
           error_set(error, ERROR_FAILED, "the process that measures ended with %s %d",
                     WIFSIGNALED(status) ? "signal" : "status",
                     WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}
