// Logs each process's findings as they come. A process waits until its last lines are written, and
// exits with the status that its errors call for, so its parent sees both as under Memcheck.
#include "base/error.h"
#include "cli/valgrind/tools.h"
#include "collect/heap/heap_check.h"
#include "format/suppressions.h"

#include <signal.h>
#include <unistd.h>

typedef struct {
    Files *files;
    const MemcheckView *view;
    pid_t first_pid; // the true id of the first process, or 0 before it starts
} Logger;

// The first process goes by the id of misscope-valgrind.
static LedgerProcess identity_of(const Logger *logger, const CheckedProgram *program) {
    bool is_first = program->pid == logger->first_pid;
    return (LedgerProcess){
        .pid = is_first ? getpid() : program->pid,
        .parent_pid = is_first                                   ? getppid()
                      : program->parent_pid == logger->first_pid ? getpid()
                                                                 : program->parent_pid,
        .folder = program->folder,
        .command = program->command,
        .is_forked = program->is_forked,
        .begun_us = program->begun_us,
        .variables = program->variables,
    };
}

// Frees the lines.
static void log_lines(const Logger *logger, const CheckedProgram *program, GString *lines) {
    LedgerProcess process = identity_of(logger, program);
    files_log_more(logger->files, &process, lines->str);
    g_string_free(lines, TRUE);
}

// The first program's start is logged before it runs.
static void on_start(void *self, const CheckedProgram *program) {
    Logger *logger = self;
    if (!logger->first_pid) {
        logger->first_pid = program->pid;
        return;
    }
    LedgerProcess process = identity_of(logger, program);
    files_log_start(logger->files, &process);
}

static void on_error(void *self, const CheckedProgram *program, const HeapError *error) {
    GString *lines = g_string_new("");
    memcheck_error(lines, error);
    log_lines(self, program, lines);
}

// With -q, Memcheck says nothing of a signal that was sent, as abort() sends one.
static void on_crash(void *self, const CheckedProgram *program, const HeapCrash *crash) {
    const Logger *logger = self;
    if (logger->view->is_quiet && crash->death.signal == SIGABRT) return;
    GString *lines = g_string_new("");
    files_describe_signal(lines, (int)crash->death.signal);
    memcheck_crash(lines, crash);
    log_lines(logger, program, lines);
}

static void on_search(void *self, const CheckedProgram *program) {
    const Logger *logger = self;
    GString *lines = g_string_new("");
    memcheck_search(lines, &program->report, logger->view);
    log_lines(logger, program, lines);
}

static void on_end(void *self, const CheckedProgram *program) {
    const Logger *logger = self;
    GString *lines = g_string_new("");
    if (!logger->view->is_quiet && !program->has_crashed)
        files_describe_signal(lines, program->end.signal);
    memcheck_end(lines, program, logger->view);
    log_lines(logger, program, lines);
}

static HeapFindings *check(Logger *logger, const GPtrArray *suppressions, GError **error) {
    const ValgrindOptions *options = logger->files->options;
    HeapCheckOptions heap = {
        .argv = options->argv,
        .settings = {HEAP_ALL_CHECKS, MAX(options->frame_count, 2), .is_memcheck = true,
                     .skips_last_search = options->memcheck.rules.leak_check == LEAK_CHECK_NO},
        .valgrind = valgrind_options_settings(options),
        .suppressions = suppressions,
        .rules = options->memcheck.rules,
        .listener = &(HeapListener){logger, on_start, on_error, on_crash, on_search, on_end},
    };
    g_autoptr(HeapFindings) findings = heap_check_run(&heap, error);
    return findings && heap_check_followed(findings, error) ? g_steal_pointer(&findings) : NULL;
}

bool memcheck_run(Files *files, Ending *ending, GError **error) {
    const ValgrindOptions *options = files->options;
    g_autoptr(GPtrArray) suppressions = suppressions_new();
    for (guint i = 0; i < options->suppression_paths->len; i++)
        if (!suppressions_read(suppressions, options->suppression_paths->pdata[i], error))
            return false;
    g_autofree char *folder = g_get_current_dir();
    LedgerProcess first = {getpid(), getppid(), folder, .command = options->argv};
    files_log_start(files, &first);
    if (!files_check(files, error)) return false;
    g_autoptr(HeapFindings) findings =
        check(&(Logger){files, .view = &options->memcheck}, suppressions, error);
    if (!findings) return false;
    // Many harnesses take any line of a quiet log for a failure.
    g_autoptr(GString) lines = g_string_new("");
    files_describe_warnings(lines, findings->warnings,
                            options->quiet ? findings->grave_warning_count
                                           : findings->warnings->len);
    files_log_more(files, &first, lines->str);
    *ending = (Ending){findings->exit_status, findings->signal};
    return true;
}
