#include "jobs/pool.h"

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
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
static volatile sig_atomic_t interruption;

typedef struct {
    char *folder;
    void *tag;
    bool runs_alone, writes_shared_files, needs_only_time;
    Resident *resident; // while one has the job
    pid_t pid;
    int wait_status;
    gint64 started_us;
} Entry;

struct JobPool {
    JobPoolOptions options;
    char *folder, *executable;
    GQueue waiting, running; // Entry
    GQueue idle;             // Resident
    unsigned long added;
    struct sigaction old_actions[G_N_ELEMENTS(taken_signals)];
};

static void entry_free(Entry *entry) {
    if (entry->resident) resident_free(entry->resident);
    g_free(entry->folder);
    g_free(entry);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, entry_free)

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
        if (taken_signals[i] != SIGHUP || pool->old_actions[i].sa_handler != SIG_IGN) // nohup
            sigaction(taken_signals[i], &action, NULL);
    }
    return pool;
}

static bool has_ended(JobPool *pool, Entry *entry) {
    if (entry->resident && resident_is_done(entry->resident)) {
        g_queue_push_head(&pool->idle, g_steal_pointer(&entry->resident));
        return true;
    }
    return waitpid(entry->pid, &entry->wait_status, WNOHANG) != 0;
}

static void end_running(JobPool *pool) {
    for (GList *link = pool->running.head; link; link = link->next)
        kill(((Entry *)link->data)->pid, SIGTERM);
    for (int waited_ms = 0; pool->running.length;) {
        g_autoptr(Entry) entry = g_queue_pop_head(&pool->running);
        for (; !has_ended(pool, entry); waited_ms += POLL_MS) {
            if (waited_ms >= GRACE_MS) kill(-entry->pid, SIGKILL);
            g_usleep(POLL_MS * 1000UL);
        }
    }
}

void job_pool_free(JobPool *pool) {
    end_running(pool);
    g_queue_clear_full(&pool->idle, (GDestroyNotify)resident_free);
    g_queue_clear_full(&pool->waiting, (GDestroyNotify)entry_free);
    folder_remove(pool->folder, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++)
        sigaction(taken_signals[i], &pool->old_actions[i], NULL);
    g_free(pool->folder);
    g_free(pool->executable);
    g_free(pool);
}

// One word is what every launcher passes on intact, whether or not it uses a shell.
static bool write_script(const JobPool *pool, const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, "run.sh", NULL);
    g_autofree char *program = g_shell_quote(pool->executable), *argument = g_shell_quote(folder);
    g_autofree char *script = g_strdup_printf("#!/bin/sh\nexec %s job %s\n", program, argument);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents_full(path, script, -1, G_FILE_SET_CONTENTS_NONE, 0700, &cause) ||
           error_set(error, ERROR_FAILED, "%s", cause->message);
}

bool job_pool_add(JobPool *pool, const Job *job, void *tag, GError **error) {
    g_autoptr(Entry) entry = g_new0(Entry, 1);
    entry->folder = g_strdup_printf("%s/%lu", pool->folder, ++pool->added);
    entry->tag = tag;
    entry->runs_alone = job->is_timed && !pool->options.launcher;
    entry->writes_shared_files = job->writes_shared_files;
    entry->needs_only_time = job->kind == JOB_NATIVE && !(job->events && job->events[0]) &&
                             !job->wants_peak && !job->own_folder;
    if (!folder_make(entry->folder, error) || !job_write(job, entry->folder, error) ||
        (pool->options.launcher && !write_script(pool, entry->folder, error)))
        return false;
    g_queue_push_tail(&pool->waiting, g_steal_pointer(&entry));
    return true;
}

unsigned job_pool_pending(const JobPool *pool) {
    return pool->waiting.length + pool->running.length;
}

// In a group of its own, a job is out of reach of whatever kills ours, and can clear up after it.
static void set_up_child(G_GNUC_UNUSED void *data) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static GStrv command_for(const JobPool *pool, const Entry *entry) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *script = g_build_filename(entry->folder, "run.sh", NULL);
    if (pool->options.launcher) {
        g_strv_builder_addv(words, (const char **)pool->options.launcher);
        g_strv_builder_add(words, script);
    } else {
        g_strv_builder_add_many(words, pool->executable, "job", entry->folder, NULL);
    }
    return g_strv_builder_end(words);
}

static bool give_to_resident(JobPool *pool, Entry *entry, GError **error) {
    entry->resident = pool->idle.length ? g_queue_pop_head(&pool->idle) : resident_new(error);
    if (!entry->resident) return false;
    entry->pid = entry->resident->pid;
    resident_give(entry->resident, entry->folder);
    return true;
}

static bool start(JobPool *pool, Entry *entry, GError **error) {
    entry->started_us = g_get_monotonic_time();
    if (entry->needs_only_time && !pool->options.launcher)
        return give_to_resident(pool, entry, error);
    g_auto(GStrv) command = command_for(pool, entry);
    g_autofree char *log_path = g_build_filename(entry->folder, "log", NULL);
    int log = open(log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (log < 0)
        return error_set(error, ERROR_FAILED, "cannot create %s: %s", log_path, g_strerror(errno));
    g_autoptr(GError) cause = NULL;
    // Some launchers leave files where they are started, so that is the job's folder.
    bool started = g_spawn_async_with_fds(entry->folder, command, NULL,
                                          G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                          set_up_child, NULL, &entry->pid, -1, log, log, &cause);
    close(log);
    return started || error_set(error, ERROR_FAILED, "cannot start a job: %s", cause->message);
}

static bool may_start_next(JobPool *pool) {
    const Entry *next = g_queue_peek_head(&pool->waiting);
    if (!next || pool->running.length >= pool->options.parallel) return false;
    for (const GList *link = pool->running.head; link; link = link->next) {
        const Entry *running = link->data;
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

static Entry *take_ended(JobPool *pool) {
    for (GList *link = pool->running.head; link; link = link->next) {
        Entry *entry = link->data;
        if (!has_ended(pool, entry)) continue;
        g_queue_delete_link(&pool->running, link);
        return entry;
    }
    return NULL;
}

// NULL after an interruption.
static Entry *await_any(JobPool *pool) {
    sigset_t taken, usual, sleeping;
    sigemptyset(&taken);
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++) sigaddset(&taken, taken_signals[i]);
    sigprocmask(SIG_BLOCK, &taken, &usual);
    sigemptyset(&sleeping);
    Entry *entry = NULL;
    while (!interruption && !(entry = take_ended(pool))) sigsuspend(&sleeping);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return entry;
}

static void explain_missing_result(const JobPool *pool, const Entry *entry, GError **error) {
    g_autofree char *log_path = g_build_filename(entry->folder, "log", NULL);
    g_autofree char *log = job_file_last_lines(log_path, LOG_LINES);
    g_autofree char *launcher =
        pool->options.launcher ? text_command_line(pool->options.launcher) : NULL;
    g_autofree char *advice = launcher
                                  ? g_strdup_printf(". The launcher (%s) starts in another folder, "
                                                    "and must run the script that it is given and "
                                                    "wait for it, on a machine that has %s and %s",
                                                    launcher, pool->executable, pool->folder)
                                  : NULL;
    int status = entry->wait_status;
    error_set(error, ERROR_FAILED, "a job ended with %s %d and left no result%s%s%s",
              WIFSIGNALED(status) ? "signal" : "status",
              WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), advice ? advice : "",
              *log ? ":\n" : "", log);
}

static JobResult *collect(const JobPool *pool, const Entry *entry, GError **error) {
    for (int waited_ms = 0; !job_has_result(entry->folder); waited_ms += POLL_MS) {
        if (entry->wait_status != 0 || waited_ms >= LATE_RESULT_MS) {
            explain_missing_result(pool, entry, error);
            return NULL;
        }
        g_usleep(POLL_MS * 1000UL);
    }
    JobResult *result = job_result_read(entry->folder, error);
    if (!result) return NULL;
    result->tag = entry->tag;
    result->elapsed_s = (double)(g_get_monotonic_time() - entry->started_us) / G_USEC_PER_SEC;
    return result;
}

JobResult *job_pool_next(JobPool *pool, GError **error) {
    g_assert(job_pool_pending(pool) > 0);
    if (!start_what_fits(pool, error)) return NULL;
    g_autoptr(Entry) entry = await_any(pool);
    if (entry) return collect(pool, entry, error);
    error_set(error, (ErrorCode)(128 + interruption), "interrupted");
    return NULL;
}
