#include "collect/pmu/target.h"

#include "base/error.h"
#include "base/orphans.h"
#include "base/process.h"
#include "collect/pmu/kernel_files.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct Target {
    const TargetOptions *options;
    Watched watched;
    char *program;     // the command's file; NULL with no command
    HeldProcess *held; // NULL if the command starts only at target_release()
    pid_t command;     // 0 unless its process exists
    // struct pollfd: the signalfd, then one for each attached process that has not ended
    GArray *awaited;
    Window *window;
    Orphans *orphans; // if the command and its children are what is watched
    SavedSignals saved_signals;
    uint64_t start_ns;
    bool ended;
    TargetResult result;
};

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool pin_thread(pid_t thread, int cpu, GError **error) {
    size_t size = CPU_ALLOC_SIZE(CPU_LIST_LIMIT);
    g_autofree cpu_set_t *set = g_malloc0(size);
    CPU_SET_S((size_t)cpu, size, set);
    return sched_setaffinity(thread, size, set) == 0 ||
           error_set(error, ERROR_BAD_INPUT,
                     "cannot run on CPU %d: it is offline, absent or outside this process's cpuset",
                     cpu);
}

bool pin_to_cpu(int cpu, GError **error) {
    return pin_thread(0, cpu, error);
}

static void await(Target *target, int descriptor) {
    struct pollfd entry = {.fd = descriptor, .events = POLLIN};
    g_array_append_val(target->awaited, entry);
}

static bool take_signals(Target *target, GError **error) {
    sigset_t taken = signals_awaited();
    struct sigaction hang_up; // nohup ignores it
    sigaction(SIGHUP, NULL, &hang_up);
    if (hang_up.sa_handler == SIG_IGN) sigdelset(&taken, SIGHUP);
    target->saved_signals = signals_hold(&taken);
    int descriptor = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    await(target, descriptor);
    return descriptor >= 0 ||
           error_set(error, ERROR_FAILED, "cannot wait for signals: %s", g_strerror(errno));
}

static void restore_file_limit(G_GNUC_UNUSED void *data) {
    hardware_event_restore_file_limit();
}

static ProcessPlan plan_command(const Target *target) {
    return (ProcessPlan){target->program, target->options->argv, .signals = &target->saved_signals,
                         .set_up = restore_file_limit, .wants_peak = target->options->wants_peak};
}

static bool prepare_command(Target *target, bool has_events, GError **error) {
    const TargetOptions *options = target->options;
    if (!(target->program = process_find_program(options->argv[0], error))) return false;
    if (!has_events && !options->pinned && !options->wants_peak) return true;
    ProcessPlan plan = plan_command(target);
    if (!(target->held = process_hold(&plan, error))) return false;
    target->command = held_process_id(target->held);
    return !options->pinned || pin_thread(target->command, options->pin_cpu, error);
}

static bool append_threads(pid_t process, GArray *threads) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task", process);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    for (const char *name; tasks && (name = g_dir_read_name(tasks));) {
        pid_t thread = (pid_t)strtol(name, NULL, 10);
        g_array_append_val(threads, thread);
    }
    return tasks != NULL;
}

static bool attach(Target *target, pid_t process, GError **error) {
    int descriptor = (int)syscall(SYS_pidfd_open, process, 0);
    if (descriptor < 0)
        return error_set(error, ERROR_BAD_INPUT, "cannot watch process %d: %s", process,
                         errno == EINVAL || errno == ENOENT ? "that is a thread; name its process"
                                                            : g_strerror(errno));
    await(target, descriptor);
    return append_threads(process, target->watched.threads) ||
           error_set(error, ERROR_FAILED, "cannot list the threads of process %d in /proc",
                     process);
}

static Target *make_target(const TargetOptions *options, bool has_events, GError **error) {
    Window *window = window_new(&options->window, error);
    if (!window) return NULL;
    g_autoptr(Target) target = g_new0(Target, 1);
    target->window = window;
    target->options = options;
    target->awaited = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    Watched *watched = &target->watched;
    watched->cpus = options->cpus ? g_array_ref(options->cpus) : cpu_list_online();
    watched->threads = options->cpus ? NULL : g_array_new(FALSE, FALSE, sizeof(pid_t));
    watched->inherit = !options->cpus && !options->no_inherit;
    watched->inherit_thread = !options->cpus && options->no_inherit;
    bool watches_command = !options->cpus && !options->processes;
    watched->from_exec = watches_command && window_is_open(window);
    if (watches_command && watched->inherit) target->orphans = orphans_adopt();
    if (!take_signals(target, error) ||
        (options->argv && !prepare_command(target, has_events, error)))
        return NULL;
    if (watches_command && target->command) g_array_append_val(watched->threads, target->command);
    for (guint i = 0; options->processes && i < options->processes->len; i++)
        if (!attach(target, g_array_index(options->processes, pid_t, i), error)) return NULL;
    return g_steal_pointer(&target);
}

Target *target_new(const TargetOptions *options, GError **error) {
    return make_target(options, true, error);
}

Target *target_new_without_events(const TargetOptions *options, GError **error) {
    return make_target(options, false, error);
}

void target_free(Target *target) {
    g_clear_pointer(&target->held, held_process_free);
    g_free(target->program);
    // A Ctrl-C that ended the program is not meant to take its counts away too.
    struct signalfd_siginfo signal;
    while (read(g_array_index(target->awaited, struct pollfd, 0).fd, &signal, sizeof signal) > 0) {
    }
    signals_restore(&target->saved_signals);
    g_clear_pointer(&target->orphans, orphans_free);
    window_free(target->window);
    for (guint i = 0; i < target->awaited->len; i++)
        close(g_array_index(target->awaited, struct pollfd, i).fd);
    g_array_unref(target->awaited);
    g_array_unref(target->watched.cpus);
    if (target->watched.threads) g_array_unref(target->watched.threads);
    g_free(target);
}

const Watched *target_watched(const Target *target) {
    return &target->watched;
}

bool target_has_new_threads(const Target *target) {
    const GArray *processes = target->options->processes, *known = target->watched.threads;
    if (!processes) return false;
    g_autoptr(GHashTable) is_known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < known->len; i++)
        g_hash_table_add(is_known, GINT_TO_POINTER(g_array_index(known, pid_t, i)));
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < processes->len; i++)
        append_threads(g_array_index(processes, pid_t, i), threads);
    for (guint i = 0; i < threads->len; i++)
        if (!g_hash_table_contains(is_known, GINT_TO_POINTER(g_array_index(threads, pid_t, i))))
            return true;
    return false;
}

GArray *watched_scopes(const Watched *watched, const EventEncoding *encoding, bool each_cpu) {
    GArray *scopes = g_array_new(FALSE, FALSE, sizeof(EventScope));
    const GArray *own_cpus = encoding->pmu ? encoding->pmu->cpus : NULL;
    g_autoptr(GArray) cpus = watched->cpus ? g_array_ref(watched->cpus) : cpu_list_online();
    for (guint t = 0; t < (watched->threads ? watched->threads->len : 1); t++) {
        EventScope scope = {watched->threads ? g_array_index(watched->threads, pid_t, t) : -1, -1};
        if (watched->threads && !each_cpu) {
            g_array_append_val(scopes, scope);
            continue;
        }
        for (guint c = 0; c < cpus->len; c++) {
            scope.cpu = g_array_index(cpus, int, c);
            if (!own_cpus || cpu_list_has(own_cpus, scope.cpu)) g_array_append_val(scopes, scope);
        }
    }
    return scopes;
}

void watched_follow(const Watched *watched, struct perf_event_attr *attr) {
    attr->disabled = true;
    attr->enable_on_exec = watched->from_exec;
    attr->inherit = watched->inherit || watched->inherit_thread;
    attr->inherit_thread = watched->inherit_thread;
}

bool target_release(Target *target, GError **error) {
    target->start_ns = now_ns();
    if (!target->program) return true;
    ProcessPlan plan = plan_command(target);
    bool runs = target->held ? held_process_release(target->held, error)
                             : (target->command = process_start(&plan, error)) != 0;
    if (runs && target->options->command_id) *target->options->command_id = target->command;
    return runs;
}

uint64_t target_elapsed_ns(const Target *target) {
    return target->ended ? target->result.elapsed_ns : now_ns() - target->start_ns;
}

static void end(Target *target) {
    target->result.elapsed_ns = target_elapsed_ns(target);
    target->result.was_counted = window_has_opened(target->window);
    target->ended = true;
}

static uint64_t nanoseconds(struct timeval time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

static void reap_command(Target *target) {
    int status;
    struct rusage usage;
    if (target->orphans) orphans_reap(target->orphans, target->command);
    if (!target->command || wait4(target->command, &status, WNOHANG, &usage) <= 0) return;
    end(target);
    OrphansState orphans = target->orphans ? orphans_await(target->orphans) : ORPHANS_NONE;
    if (orphans == ORPHANS_ENDED) target->result.elapsed_ns = now_ns() - target->start_ns;
    target->result.left_processes = orphans == ORPHANS_RUNNING;
    if (target->orphans) orphans_add_usage(target->orphans, &usage);
    target->command = 0;
    TargetResult *result = &target->result;
    if (result->timed_out && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM) status = 0;
    ProcessEnding ending = process_ending(status);
    result->signal = ending.signal;
    result->exit_status = ending.exit_status;
    result->user_ns = nanoseconds(usage.ru_utime);
    result->system_ns = nanoseconds(usage.ru_stime);
    if (target->options->wants_peak) result->peak_bytes = (uint64_t)usage.ru_maxrss * 1024;
}

static void handle_signals(Target *target, int descriptor) {
    struct signalfd_siginfo signal;
    while (read(descriptor, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGCHLD) {
            reap_command(target);
            continue;
        }
        target->result.interrupted = true;
        // The terminal signals the whole group; and what the program sends, it does not want back.
        if (!target->command)
            end(target);
        else if (signal.ssi_code != SI_KERNEL && (pid_t)signal.ssi_pid != target->command)
            kill(target->command, (int)signal.ssi_signo);
    }
}

static void keep_timeout(Target *target) {
    if (target->ended || !window_take_timeout(target->window, target_elapsed_ns(target))) return;
    target->result.timed_out = true;
    if (target->command)
        kill(target->command, SIGTERM);
    else
        end(target);
}

// In milliseconds, where -1 is for ever.
static int shorter_wait(int a, int b) {
    return a < 0 || b < 0 ? MAX(a, b) : MIN(a, b);
}

bool target_wait(Target *target, struct pollfd *descriptors, size_t count, int timeout_ms) {
    GArray *awaited = target->awaited;
    guint own = awaited->len;
    g_array_append_vals(awaited, descriptors, (guint)count);
    await(target, window_descriptor(target->window));
    struct pollfd *all = (struct pollfd *)awaited->data;
    timeout_ms =
        shorter_wait(timeout_ms, window_wait_ms(target->window, target_elapsed_ns(target)));
    poll(all, awaited->len, target->ended ? 0 : timeout_ms);
    for (size_t i = 0; i < count; i++) descriptors[i].revents = all[own + i].revents;
    g_array_set_size(awaited, own);
    if (all[0].revents) handle_signals(target, all[0].fd);
    for (guint i = own - 1; i > 0; i--) {
        if (!all[i].revents) continue;
        close(all[i].fd);
        g_array_remove_index_fast(awaited, i);
        if (awaited->len == 1 && !target->command) end(target);
    }
    keep_timeout(target);
    return target->ended;
}

Window *target_window(const Target *target) {
    return target->window;
}

// Some of a process's time in the kernel is never watched, such as that for freeing its memory at
// the end. Its time in user mode is, but is known only to within a few ticks of the timer.
bool target_escaped_events(const TargetOptions *options, const TargetResult *result,
                           uint64_t seen_ns) {
    enum { SLACK_NS = 50000000 };
    bool watches_all = !options->cpus && !options->processes && !options->no_inherit &&
                       !options->window.delay_ms && !options->window.control;
    return watches_all && seen_ns &&
           (result->user_ns > seen_ns + seen_ns / 10 + SLACK_NS ||
            result->user_ns + result->system_ns > 2 * seen_ns + SLACK_NS);
}

const TargetResult *target_result(const Target *target) {
    return &target->result;
}
