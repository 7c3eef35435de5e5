#include "engine/launch.h"

#include "base/address_space.h"
#include "base/cgroup.h"
#include "base/debug.h"
#include "base/memory_watch.h"
#include "base/orphans.h"
#include "base/process.h"
#include "engine/reader.h"
#include "engine/snapshot.h"
#include "engine/window_control.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TICK_US = 5000,        // between looks at the program; also the resolution of `outside_s`
    SURVEY_US = 50000,     // between looks for killed processes, which cost system calls for each
    PROGRESS_US = 200000,  // between reports of progress
    PASS_DELAY_US = 50000, // see pass_signals()
    DEATH_POLL_US = 500,   // between looks for the last processes, which every run waits for
};

struct LaunchedProgram {
    pid_t pid;
    WindowControl *window;
    pid_t snapshot; // the process that is writing one, or 0
    sigset_t awaited;
    int signal_descriptor; // for those
    SavedSignals saved_signals;
    uint64_t earlier_memory_kills;
    int64_t start_us, last_tick_us, last_survey_us, last_progress_us;
    struct {
        int64_t received_us, caught_us; // by misscope, and by a handler of the program; or 0
    } signals[PASSED_SIGNAL_COUNT];
};

static GStrv recorder_arguments(const SimRun *run, int arena_descriptor, const char *file) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    RecorderLaunch launch = {
        .arena_fd = arena_descriptor,
        .recorder_fd = -1,
        .program_fd = -1,
        .argument_count = g_strv_length(run->options->argv),
        .host = {getpid(), arena_fd(run->arena), recorder_file_fd(run->recorder_file)},
    };
    g_autofree char *text = g_strdup_printf(RECORDER_LAUNCH_FORMAT, RECORDER_LAUNCH_FIELDS(launch));
    g_strv_builder_add_many(words, recorder_file_path(run->recorder_file), text, file, NULL);
    g_strv_builder_addv(words, (const char **)run->options->argv);
    g_strv_builder_addv(words, (const char **)environ);
    return g_strv_builder_end(words);
}

typedef struct {
    int arena_descriptor;
    bool ends_with_misscope;
} RecorderSetUp;

static void set_up_recorder(void *data) {
    const RecorderSetUp *set_up = data;
    if (set_up->ends_with_misscope) prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(set_up->arena_descriptor, F_SETFD, 0);
}

static bool start_recorder(LaunchedProgram *launch, const SimRun *run, int arena_descriptor,
                           char **arguments, GError **error) {
    RecorderSetUp set_up = {arena_descriptor,
                            .ends_with_misscope = run->observers.needs.program_ends_with_host};
    ProcessPlan plan = {.file = arguments[0],
                        .argv = arguments,
                        .environment = (char *[]){RECORDER_ENVIRONMENT, NULL},
                        .signals = &launch->saved_signals,
                        .set_up = set_up_recorder,
                        .data = &set_up};
    g_autoptr(GError) cause = NULL;
    launch->pid = process_start(&plan, &cause);
    if (launch->pid) return true;
    if (cause->code == ERROR_FAILED) return error_set(error, ERROR_FAILED, "%s", cause->message);
    return error_set(error, ERROR_FAILED,
                     "cannot start the recorder (%s); it belongs beside misscope, so build or "
                     "install misscope again",
                     cause->message);
}

LaunchedProgram *launch_start(SimRun *run, GError **error) {
    // A file that is found but cannot be run is left for the recorder to explain.
    g_autofree char *file = process_find_program(run->options->argv[0], error);
    if (!file) return NULL;
    g_autoptr(WindowControl) window =
        window_control_new(&run->options->window, arena_header(run->arena), error);
    if (!window) return NULL;
    int arena_descriptor = arena_open_for_recorder(run->arena);
    if (arena_descriptor < 0) {
        error_set(error, ERROR_FAILED, "cannot open the trace's memory through /proc: %s",
                  g_strerror(errno));
        return NULL;
    }
    g_auto(GStrv) arguments = recorder_arguments(run, arena_descriptor, file);
    g_autofree LaunchedProgram *launch = g_new0(LaunchedProgram, 1);
    memory_watch_start();
    if (cgroup_memory_limit()->limit_bytes) launch->earlier_memory_kills = cgroup_memory_kills();
    launch->awaited = signals_awaited();
    launch->saved_signals = signals_hold(&launch->awaited);
    launch->start_us = launch->last_tick_us = launch->last_survey_us = launch->last_progress_us =
        g_get_monotonic_time();
    bool has_started = start_recorder(launch, run, arena_descriptor, arguments, error);
    close(arena_descriptor);
    if (!has_started) {
        signals_restore(&launch->saved_signals);
        return NULL;
    }
    launch->window = g_steal_pointer(&window);
    launch->signal_descriptor = signalfd(-1, &launch->awaited, SFD_CLOEXEC);
    return g_steal_pointer(&launch);
}

static bool process_has_ended(pid_t pid) {
    // A descriptor also knows about a process that nobody has waited for yet.
    struct pollfd process = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
    if (process.fd < 0) return kill(pid, 0) != 0 && errno == ESRCH;
    bool ended = poll(&process, 1, 0) == 1;
    close(process.fd);
    return ended;
}

// A signal to the whole process group has reached the program already, and must not come twice.
// Its sender cannot be asked, so this waits a moment to see whether the program catches it.
static void pass_signals(LaunchedProgram *launch, const SimRun *run, int64_t now_us) {
    uint32_t caught = atomic_exchange(&arena_header(run->arena)->signals_caught, 0);
    for (size_t i = 0; i < PASSED_SIGNAL_COUNT; i++) {
        if (caught >> passed_signals[i] & 1) launch->signals[i].caught_us = now_us;
        int64_t received_us = launch->signals[i].received_us;
        if (!received_us || now_us < received_us + PASS_DELAY_US) continue;
        if (launch->signals[i].caught_us < received_us - TICK_US)
            kill(launch->pid, passed_signals[i]);
        launch->signals[i].received_us = 0;
    }
}

static void wait_a_tick(LaunchedProgram *launch, const SimRun *run) {
    const int64_t elapsed_us = g_get_monotonic_time() - launch->start_us;
    const int64_t left_us = running_totals_due_us(&run->running_totals) - elapsed_us;
    const struct timespec timeout = {.tv_nsec = CLAMP(left_us, 0, TICK_US) * 1000};
    struct pollfd sources[] = {{launch->signal_descriptor, POLLIN, 0},
                               {window_control_descriptor(launch->window), POLLIN, 0}};
    ppoll(sources, G_N_ELEMENTS(sources), &timeout, NULL);
    siginfo_t info;
    int signal = sigtimedwait(&launch->awaited, &info, &(struct timespec){0});
    // The terminal's signals have reached the program too, and those that it sent are not for it.
    if (signal < 0 || info.si_code == SI_KERNEL || info.si_pid == launch->pid) return;
    for (size_t i = 0; i < PASSED_SIGNAL_COUNT; i++)
        if (passed_signals[i] == signal && !launch->signals[i].received_us)
            launch->signals[i].received_us = g_get_monotonic_time();
}

// One look at all the threads that may still write.
typedef struct {
    bool looks_for_ended;
    const TracedProcess *asked; // the last whose end was looked for
    bool all_in_syscalls;
    uint64_t instructions; // that the recorder has counted, also in threads that have ended
    uint64_t syscalls;
} ThreadSurvey;

static void survey_thread(void *live_reader, void *data) {
    const ThreadReader *reader = live_reader;
    ThreadSurvey *survey = data;
    const SlotControl *control = reader->ring.control;
    if (!control->in_syscall) survey->all_in_syscalls = false;
    survey->instructions += control->instructions - reader->first_instructions;
    survey->syscalls += control->syscalls;
    pid_t pid = control->host_pid;
    if (!survey->looks_for_ended || reader->process == survey->asked || pid <= 0) return;
    survey->asked = reader->process;
    if (process_has_ended(pid)) reader->process->ended = true;
}

static ThreadSurvey survey_threads(SimRun *run, bool looks_for_ended) {
    ThreadSurvey survey = {.looks_for_ended = looks_for_ended, .all_in_syscalls = true};
    survey.instructions = run->instructions_counted;
    scheduler_visit_live_threads(run->scheduler, survey_thread, &survey);
    return survey;
}

static void kill_process(void *live_reader, G_GNUC_UNUSED void *data) {
    const ThreadReader *reader = live_reader;
    // The program could overwrite the number, and a run has no right to kill another group's.
    pid_t pid = reader->ring.control->host_pid;
    if (pid > 0 && pid != getpid() && getpgid(pid) == getpgrp()) kill(pid, SIGKILL);
}

static void check_header(SimRun *run) {
    const ArenaHeader *header = arena_header(run->arena);
    if (!arena_header_is_intact(run->arena)) {
        run_fail_damaged(run, "its header was overwritten");
    } else if (header->failure_state == FAILURE_WRITTEN) {
        int status = header->failure_status;
        run_fail(run,
                 status == ERROR_NOT_FOUND || status == ERROR_NOT_EXECUTABLE ? (ErrorCode)status
                                                                             : ERROR_FAILED,
                 "%.*s", (int)sizeof header->failure, header->failure);
    }
    if (run->failed) arena_detach(run->arena);
}

static void await_snapshot(LaunchedProgram *launch, int flags) {
    if (!launch->snapshot || !waitpid(launch->snapshot, NULL, flags)) return;
    launch->snapshot = 0;
    window_control_end_snapshot(launch->window);
}

static void follow_window(LaunchedProgram *launch, SimRun *run, int64_t now_us,
                          const ThreadSurvey *survey) {
    const ProgramActivity activity = {(uint64_t)(now_us - launch->start_us) * 1000,
                                      run->instructions_simulated, survey->syscalls,
                                      survey->all_in_syscalls};
    await_snapshot(launch, WNOHANG);
    if (!window_control_step(launch->window, &activity)) return;
    const pid_t copy = run->options->takes_snapshots && !run->failed ? snapshot_fork(run) : 0;
    if (copy < 0) run_warn(run, "cannot fork to write a snapshot: %s", g_strerror(errno));
    launch->snapshot = MAX(copy, 0);
    if (!launch->snapshot && !run->result->is_snapshot) window_control_end_snapshot(launch->window);
}

static void report_running_totals(const LaunchedProgram *launch, SimRun *run, int64_t elapsed_us,
                                  const ThreadSurvey *survey) {
    RunningTotals *totals = &run->running_totals;
    if (!totals->observer || run->failed) return;
    running_totals_tick(totals, elapsed_us, !window_control_openings(launch->window),
                        run->settings.record_blocks ? NULL : &survey->instructions);
    totals->flush_number++;
    arena_ring_doorbell(run->arena, 1);
}

static void tick(LaunchedProgram *launch, SimRun *run) {
    int64_t now_us = g_get_monotonic_time();
    check_header(run);
    pass_signals(launch, run, now_us);
    const int timeout_ms = run->options->window.timeout_ms;
    if (timeout_ms && !run->result->timed_out &&
        now_us >= launch->start_us + timeout_ms * G_TIME_SPAN_MILLISECOND)
        run->result->timed_out = kill(launch->pid, SIGTERM) == 0;
    bool look_for_ended = now_us >= launch->last_survey_us + SURVEY_US;
    if (look_for_ended) launch->last_survey_us = now_us;
    ThreadSurvey survey = survey_threads(run, look_for_ended);
    uint64_t limit = run->options->instruction_limit;
    if (limit && survey.instructions + run->instructions_simulated > limit) {
        run->result->reached_instruction_limit = true;
        scheduler_visit_live_threads(run->scheduler, kill_process, NULL);
        kill(launch->pid, SIGKILL);
    }
    if (survey.all_in_syscalls && window_control_is_open(launch->window))
        run->result->outside_s += (double)(now_us - launch->last_tick_us) / 1e6;
    launch->last_tick_us = now_us;
    report_running_totals(launch, run, now_us - launch->start_us, &survey);
    follow_window(launch, run, now_us, &survey);
    if (run->result->is_snapshot || !run->options->progress ||
        now_us < launch->last_progress_us + PROGRESS_US)
        return;
    launch->last_progress_us = now_us;
    run->options->progress(survey.instructions + run->instructions_simulated,
                           (double)(now_us - launch->start_us) / 1e6);
}

static bool is_foreground_job(void) {
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal < 0) return false;
    bool foreground = tcgetpgrp(terminal) == getpgrp();
    close(terminal);
    return foreground;
}

// The shell sees only misscope, so that stops with the program, and resumes it when it is resumed
// itself. Whoever sends SIGSTOP to a program in the background will resume the program directly.
static void follow_stop(const LaunchedProgram *launch, int signal) {
    if (signal == SIGSTOP && !is_foreground_job()) return;
    raise(signal);
    kill(launch->pid, SIGCONT);
}

// Whether a process outlives the first by more than ORPHAN_GRACE_MS. Those that end sooner are
// counted to their end, as in a native run.
static bool is_outlived(const SimRun *run) {
    if (run->settings.no_inherit || run->failed) return false;
    int64_t deadline_us = g_get_monotonic_time() + ORPHAN_GRACE_MS * G_TIME_SPAN_MILLISECOND;
    while (arena_has_recorders(run->arena)) {
        if (g_get_monotonic_time() > deadline_us) return true;
        g_usleep(DEATH_POLL_US);
    }
    return false;
}

// Returns the wait status of the first process. It also returns in the copy that takes a snapshot.
static int await_program(LaunchedProgram *launch, SimRun *run) {
    while (!run->result->is_snapshot) {
        int status;
        wait_a_tick(launch, run);
        if (waitpid(launch->pid, &status, WNOHANG | WUNTRACED) == launch->pid) {
            if (!WIFSTOPPED(status)) return status;
            follow_stop(launch, WSTOPSIG(status));
        }
        tick(launch, run);
    }
    return 0;
}

// A program that has enough memory by itself may not have enough with misscope beside it.
static void warn_of_memory_limits(const LaunchedProgram *launch, SimRun *run, int status) {
    const uint64_t limit_bytes = cgroup_memory_limit()->limit_bytes;
    if (limit_bytes && cgroup_memory_kills() > launch->earlier_memory_kills)
        run_warn(run,
                 "the kernel killed a process during the run, at this cgroup's memory limit of "
                 "%" PRIu64 " MiB; " MEMORY_LIMIT_ADVICE,
                 limit_bytes >> 20);
    if (status && address_space_limit_text())
        run_warn(run,
                 "the program failed while %s; if it ran out of memory, raise that limit, since "
                 "misscope's recorder takes a part of it",
                 address_space_limit_text());
}

static void finish_run(LaunchedProgram *launch, SimRun *run, int status) {
    check_header(run);
    run->was_outlived = is_outlived(run);
    if (run->was_outlived) run_warn_incomplete(run, ORPHANS_WARNING);
    check_header(run);
    debug_log(DEBUG_ENGINE, "the first process has ended with wait status 0x%x", status);
    warn_of_memory_limits(launch, run, status);
    run->ending = true;
    scheduler_finish(run->scheduler);
    await_snapshot(launch, 0); // so that it cannot replace the final result
}

void launch_watch(LaunchedProgram *launch, SimRun *run) {
    int status = await_program(launch, run);
    if (!run->result->is_snapshot) finish_run(launch, run, status);
    SimResult *result = run->result;
    result->elapsed_s = (double)(g_get_monotonic_time() - launch->start_us) / 1e6;
    result->pid = launch->pid;
    result->coverage.openings = window_control_openings(launch->window);
    if (result->timed_out && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM) status = 0;
    ProcessEnding ending = process_ending(status);
    result->signal = ending.signal;
    result->exit_status = ending.exit_status;
    // A Ctrl-C that ended the program is not meant to take its counts away too.
    while (sigtimedwait(&launch->awaited, NULL, &(struct timespec){0}) > 0) {
    }
    signals_restore(&launch->saved_signals);
    close(launch->signal_descriptor);
    window_control_free(launch->window);
    g_free(launch);
}
