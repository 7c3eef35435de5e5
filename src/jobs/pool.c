#include "jobs/pool.h"

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "base/text_file.h"
#include "jobs/job_files.h"
#include "jobs/persistent_worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LATE_RESULT_MS = 3000, // a shared file system may show a file some time after it was written
    GRACE_MS = 10000,      // for a launcher to cancel its job
    POLL_MS = 10,
    LOG_LINES = 5,
};

static const int taken_signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t interruption; // the signal that asked us to stop, or 0

typedef struct {
    char *folder;
    void *tag;
    bool runs_alone, writes_shared_files, suits_persistent_worker;
    PersistentWorker *worker; // while a persistent worker has the job
    pid_t pid;                // of its worker or launcher
    int wait_status;
    gint64 started_us;
} PoolJob;

struct JobPool {
    JobPoolOptions options;
    char *folder, *executable;
    GQueue waiting, running; // PoolJob
    GQueue idle_workers;     // PersistentWorker
    unsigned long added_count;
    struct sigaction old_actions[G_N_ELEMENTS(taken_signals)];
};

static void pool_job_free(PoolJob *pool_job) {
    if (pool_job->worker) persistent_worker_free(pool_job->worker);
    g_free(pool_job->folder);
    g_free(pool_job);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PoolJob, pool_job_free)

// SIGCHLD has a handler only so that it ends the sigsuspend() in await_any().
static void note_signal(int number) {
    if (number != SIGCHLD) interruption = number;
}

JobPool *job_pool_new(const JobPoolOptions *options, const char *parent_folder, GError **error) {
    g_autofree char *executable = g_file_read_link("/proc/self/exe", error);
    if (!executable) return NULL;
    g_autofree char *pattern = g_build_filename(parent_folder, "jobs.XXXXXX", NULL);
    if (!g_mkdtemp(pattern)) {
        error_set(error, ERROR_FAILED, "cannot make a folder in %s: %s", parent_folder,
                  g_strerror(errno));
        return NULL;
    }
    JobPool *pool = g_new0(JobPool, 1);
    pool->options = *options;
    pool->folder = g_canonicalize_filename(pattern, NULL);
    pool->executable = g_steal_pointer(&executable);
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++) {
        sigaction(taken_signals[i], NULL, &pool->old_actions[i]);
        bool is_nohup = taken_signals[i] == SIGHUP && pool->old_actions[i].sa_handler == SIG_IGN;
        if (!is_nohup) sigaction(taken_signals[i], &action, NULL);
    }
    return pool;
}

static bool has_ended(JobPool *pool, PoolJob *pool_job) {
    if (pool_job->worker && persistent_worker_is_done(pool_job->worker)) {
        g_queue_push_head(&pool->idle_workers, g_steal_pointer(&pool_job->worker));
        return true;
    }
    return waitpid(pool_job->pid, &pool_job->wait_status, WNOHANG) != 0;
}

// Asks each worker or launcher to stop, and kills those that have not done so after the grace.
static void end_running(JobPool *pool) {
    for (GList *link = pool->running.head; link; link = link->next)
        kill(((PoolJob *)link->data)->pid, SIGTERM);
    for (int waited_ms = 0; pool->running.length;) {
        g_autoptr(PoolJob) pool_job = g_queue_pop_head(&pool->running);
        for (; !has_ended(pool, pool_job); waited_ms += POLL_MS) {
            if (waited_ms >= GRACE_MS) kill(-pool_job->pid, SIGKILL);
            g_usleep(POLL_MS * 1000UL);
        }
    }
}

void job_pool_free(JobPool *pool) {
    end_running(pool);
    g_queue_clear_full(&pool->idle_workers, (GDestroyNotify)persistent_worker_free);
    g_queue_clear_full(&pool->waiting, (GDestroyNotify)pool_job_free);
    folder_remove(pool->folder, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++)
        sigaction(taken_signals[i], &pool->old_actions[i], NULL);
    g_free(pool->folder);
    g_free(pool->executable);
    g_free(pool);
}

// A launcher gets a script rather than `misscope job FOLDER`, because a single word is all that
// every launcher passes on intact, whether or not it uses a shell.
static bool write_script(const JobPool *pool, const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, JOB_FILE_SCRIPT, NULL);
    g_autofree char *program = g_shell_quote(pool->executable), *argument = g_shell_quote(folder);
    g_autofree char *script = g_strdup_printf("#!/bin/sh\nexec %s job %s\n", program, argument);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents_full(path, script, -1, G_FILE_SET_CONTENTS_NONE, 0700, &cause) ||
           error_set(error, ERROR_FAILED, "%s", cause->message);
}

// Builds and plain timed runs are the many short jobs. Any other gets a fresh worker: a mount
// cannot be undone, the simulator and the counters keep state, and a peak needs a parent that is
// small.
static bool suits_persistent_worker(const Job *job) {
    bool has_events = job->events && job->events[0];
    return job->kind == JOB_NATIVE && !has_events && !job->wants_peak && !job->mounted_folder &&
           !job->checks_clock;
}

bool job_pool_add(JobPool *pool, const Job *job, void *tag, GError **error) {
    g_autoptr(PoolJob) pool_job = g_new0(PoolJob, 1);
    pool_job->folder = g_strdup_printf("%s/%lu", pool->folder, ++pool->added_count);
    pool_job->tag = tag;
    pool_job->runs_alone = job->is_timed && !pool->options.launcher;
    pool_job->writes_shared_files = job->writes_shared_files;
    pool_job->suits_persistent_worker = suits_persistent_worker(job) && !pool->options.launcher;
    if (!folder_make(pool_job->folder, error) || !job_write(job, pool_job->folder, error) ||
        (pool->options.launcher && !write_script(pool, pool_job->folder, error)))
        return false;
    g_queue_push_tail(&pool->waiting, g_steal_pointer(&pool_job));
    return true;
}

unsigned job_pool_pending(const JobPool *pool) {
    return pool->waiting.length + pool->running.length;
}

// In a process group of its own, a worker survives whatever kills ours for long enough to clear up.
static void set_up_child(G_GNUC_UNUSED void *data) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static GStrv command_for(const JobPool *pool, const PoolJob *pool_job) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *script = g_build_filename(pool_job->folder, JOB_FILE_SCRIPT, NULL);
    if (pool->options.launcher) {
        g_strv_builder_addv(words, (const char **)pool->options.launcher);
        g_strv_builder_add(words, script);
    } else {
        g_strv_builder_add_many(words, pool->executable, "job", pool_job->folder, NULL);
    }
    return g_strv_builder_end(words);
}

static bool give_to_persistent_worker(JobPool *pool, PoolJob *pool_job, GError **error) {
    pool_job->worker = pool->idle_workers.length ? g_queue_pop_head(&pool->idle_workers)
                                                 : persistent_worker_new(error);
    if (!pool_job->worker) return false;
    pool_job->pid = persistent_worker_id(pool_job->worker);
    persistent_worker_give(pool_job->worker, pool_job->folder);
    return true;
}

static bool start(JobPool *pool, PoolJob *pool_job, GError **error) {
    pool_job->started_us = g_get_monotonic_time();
    if (pool_job->suits_persistent_worker) return give_to_persistent_worker(pool, pool_job, error);
    g_auto(GStrv) command = command_for(pool, pool_job);
    g_autofree char *log_path = g_build_filename(pool_job->folder, JOB_FILE_LOG, NULL);
    int log = open(log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (log < 0)
        return error_set(error, ERROR_FAILED, "cannot create %s: %s", log_path, g_strerror(errno));
    g_autoptr(GError) cause = NULL;
    // Some launchers leave files where they are started, so that is the job's folder.
    bool started = g_spawn_async_with_fds(pool_job->folder, command, NULL,
                                          G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                          set_up_child, NULL, &pool_job->pid, -1, log, log, &cause);
    close(log);
    return started || error_set(error, ERROR_FAILED, "cannot start a job: %s", cause->message);
}

static bool may_start_next(JobPool *pool) {
    const PoolJob *next = g_queue_peek_head(&pool->waiting);
    if (!next || pool->running.length >= pool->options.parallel) return false;
    for (const GList *link = pool->running.head; link; link = link->next) {
        const PoolJob *running = link->data;
        if (next->runs_alone || running->runs_alone ||
            (next->writes_shared_files && running->writes_shared_files))
            return false;
    }
    return true;
}

static bool start_what_fits(JobPool *pool, GError **error) {
    while (!interruption && may_start_next(pool)) {
        if (!start(pool, g_queue_peek_head(&pool->waiting), error)) return false;
        g_queue_push_tail(&pool->running, g_queue_pop_head(&pool->waiting));
    }
    return true;
}

static PoolJob *take_ended(JobPool *pool) {
    for (GList *link = pool->running.head; link; link = link->next) {
        PoolJob *pool_job = link->data;
        if (!has_ended(pool, pool_job)) continue;
        g_queue_delete_link(&pool->running, link);
        return pool_job;
    }
    return NULL;
}

// NULL after an interruption.
static PoolJob *await_any(JobPool *pool) {
    sigset_t taken, usual, sleeping;
    sigemptyset(&taken);
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++) sigaddset(&taken, taken_signals[i]);
    sigprocmask(SIG_BLOCK, &taken, &usual);
    sigemptyset(&sleeping);
    PoolJob *pool_job = NULL;
    while (!interruption && !(pool_job = take_ended(pool))) sigsuspend(&sleeping);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return pool_job;
}

static void explain_missing_result(const JobPool *pool, const PoolJob *pool_job, GError **error) {
    g_autofree char *log_path = g_build_filename(pool_job->folder, JOB_FILE_LOG, NULL);
    g_autofree char *log = text_file_last_lines(log_path, LOG_LINES);
    g_autofree char *launcher =
        pool->options.launcher ? text_command_line(pool->options.launcher) : NULL;
    g_autofree char *advice = launcher
                                  ? g_strdup_printf(". The launcher (%s) starts in another folder, "
                                                    "and must run the script that it is given and "
                                                    "wait for it, on a machine that has %s and %s",
                                                    launcher, pool->executable, pool->folder)
                                  : NULL;
    g_autofree char *ending = process_ending_text(process_ending(pool_job->wait_status));
    error_set(error, ERROR_FAILED, "a job ended with %s and left no result%s%s%s", ending,
              advice ? advice : "", *log ? ":\n" : "", log);
}

static JobResult *collect(const JobPool *pool, const PoolJob *pool_job, GError **error) {
    for (int waited_ms = 0; !job_has_result(pool_job->folder); waited_ms += POLL_MS) {
        if (pool_job->wait_status != 0 || waited_ms >= LATE_RESULT_MS) {
            explain_missing_result(pool, pool_job, error);
            return NULL;
        }
        g_usleep(POLL_MS * 1000UL);
    }
    JobResult *result = job_result_read(pool_job->folder, error);
    if (!result) return NULL;
    result->tag = pool_job->tag;
    result->elapsed_s = (double)(g_get_monotonic_time() - pool_job->started_us) / G_USEC_PER_SEC;
    return result;
}

JobResult *job_pool_next(JobPool *pool, GError **error) {
    g_assert(job_pool_pending(pool) > 0);
    if (!start_what_fits(pool, error)) return NULL;
    g_autoptr(PoolJob) pool_job = await_any(pool);
    if (pool_job) return collect(pool, pool_job, error);
    error_set(error, (ErrorCode)(128 + interruption), "interrupted");
    return NULL;
}
