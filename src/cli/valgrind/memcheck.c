#include "cli/valgrind/memcheck.h"

#include "format/suppressions.h"
#include "measure/heap.h"

#include <signal.h>
#include <unistd.h>

typedef struct {
    ValgrindFiles *files;
    const MemcheckView *view;
    pid_t first_pid; // the true id of the first process, or 0 before it starts
} MemcheckLogger;

// The first process goes by the id of misscope-valgrind.
static ProgramInfo identity_of(const MemcheckLogger *logger, const CheckedProgram *program) {
    ProgramInfo shown = program->info;
    if (shown.pid == logger->first_pid) {
        shown.pid = getpid();
        shown.parent_pid = getppid();
    } else if (shown.parent_pid == logger->first_pid) {
        shown.parent_pid = getpid();
    }
    return shown;
}

// Frees the lines.
static void log_lines(const MemcheckLogger *logger, const CheckedProgram *program, GString *lines) {
    ProgramInfo process = identity_of(logger, program);
    files_log_more(logger->files, &process, lines->str);
    g_string_free(lines, TRUE);
}

// The first program's start is logged before it runs.
static void on_start(void *self, const CheckedProgram *program) {
    MemcheckLogger *logger = self;
    if (!logger->first_pid) {
        logger->first_pid = program->info.pid;
        return;
    }
    ProgramInfo process = identity_of(logger, program);
    files_log_start(logger->files, &process);
}

static void on_error(void *self, const CheckedProgram *program, const HeapError *error) {
    GString *lines = g_string_new("");
    memcheck_error(lines, error);
    log_lines(self, program, lines);
}

// With -q, Memcheck says nothing of a signal that was sent, as abort() sends one.
static void on_crash(void *self, const CheckedProgram *program, const HeapCrash *crash) {
    const MemcheckLogger *logger = self;
    if (logger->view->is_quiet && crash->death.signal == SIGABRT) return;
    GString *lines = g_string_new("");
    files_describe_signal(lines, (int)crash->death.signal);
    memcheck_crash(lines, crash);
    log_lines(logger, program, lines);
}

static void on_search(void *self, const CheckedProgram *program) {
    const MemcheckLogger *logger = self;
    GString *lines = g_string_new("");
    memcheck_search(lines, &program->report, logger->view);
    log_lines(logger, program, lines);
}

static void on_end(void *self, const CheckedProgram *program) {
    const MemcheckLogger *logger = self;
    GString *lines = g_string_new("");
    if (!logger->view->is_quiet && !program->has_crashed)
        files_describe_signal(lines, program->end.signal);
    memcheck_end(lines, program, logger->view);
    log_lines(logger, program, lines);
}

static HeapFindings *check(MemcheckLogger *logger, const GPtrArray *suppressions, GError **error) {
    const ValgrindOptions *options = logger->files->options;
    ValgrindSettings valgrind = valgrind_options_settings(options);
    HeapCheck heap = {
        .settings = {HEAP_ALL_CHECKS, MAX(options->frame_count, 2), .is_memcheck = true,
                     .skips_last_search = options->memcheck.rules.leak_check == LEAK_CHECK_NO},
        .suppressions = suppressions,
        .rules = options->memcheck.rules,
        .listener = &(HeapListener){logger, on_start, on_error, on_crash, on_search, on_end},
    };
    g_autoptr(HeapFindings) findings =
        measure_heap(&(HeapPlan){options->argv, .check = heap, .valgrind = &valgrind}, error);
    return findings && heap_check_followed(findings, error) ? g_steal_pointer(&findings) : NULL;
}

bool memcheck_run(ValgrindFiles *files, ProcessEnding *ending, GError **error) {
    const ValgrindOptions *options = files->options;
    g_autoptr(GPtrArray) suppressions = suppressions_new();
    for (guint i = 0; i < options->suppression_paths->len; i++)
        if (!suppressions_read(suppressions, options->suppression_paths->pdata[i], error))
            return false;
    if (!files_log_first_start(files, error)) return false;
    g_autoptr(HeapFindings) findings =
        check(&(MemcheckLogger){files, .view = &options->memcheck}, suppressions, error);
    if (!findings) return false;
    // Many harnesses take any line of a quiet log for a failure.
    g_autoptr(GString) lines = g_string_new("");
    files_describe_warnings(lines, &findings->warnings,
                            options->quiet ? findings->grave_warning_count
                                           : warnings_count(&findings->warnings));
    files_log_more(files, &files->first, lines->str);
    *ending = (ProcessEnding){.exit_status = findings->exit_status, .signal = findings->signal};
    return true;
}
