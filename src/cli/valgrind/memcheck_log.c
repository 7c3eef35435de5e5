#include "cli/valgrind/memcheck_log.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

// The first process goes by the id of misscope-valgrind.
static ProgramInfo identity_of(const MemcheckLog *log, const CheckedProgram *program) {
    ProgramInfo shown = program->info;
    if (shown.pid == log->first_pid) {
        shown.pid = getpid();
        shown.parent_pid = getppid();
    } else if (shown.parent_pid == log->first_pid) {
        shown.parent_pid = getpid();
    }
    return shown;
}

static const MemcheckView *view_of(const MemcheckLog *log) {
    return &log->files->options->memcheck;
}

// Empties the lines.
static void log_marked(const MemcheckLog *log, const CheckedProgram *program, char mark,
                       GString *lines) {
    ProgramInfo process = identity_of(log, program);
    files_log_marked(log->files, &process, mark, lines->str);
    g_string_truncate(lines, 0);
}

static void log_xml(const MemcheckLog *log, const CheckedProgram *program, const GString *text) {
    ProgramInfo process = identity_of(log, program);
    files_write_xml(log->files, &process, text, false);
}

// The first program's start is logged before it runs.
static void on_start(void *self, const CheckedProgram *program) {
    MemcheckLog *log = self;
    if (!log->first_pid) {
        log->first_pid = program->info.pid;
        return;
    }
    ProgramInfo process = identity_of(log, program);
    files_log_start(log->files, &process);
    if (log->xml) xml_log_start(log->xml, &process);
}

// An answer is the first letter of a line. The rest of the input is left to the program.
static bool wants_suppression(MemcheckLog *log, const CheckedProgram *program) {
    const ValgrindOptions *options = log->files->options;
    if (program->info.is_forked && options->child_silent) return false;
    if (log->suppressions != SUPPRESSIONS_ASKED) return log->suppressions == SUPPRESSIONS_ALL;
    g_autoptr(GString) question =
        g_string_new("---- Print suppression ? --- [Return/N/n/Y/y/C/c] ----\n");
    log_marked(log, program, '=', question);
    char answer = 0;
    for (char next = 0; next != '\n' && read((int)options->input_fd, &next, 1) == 1;)
        if (!answer) answer = g_ascii_tolower(next);
    if (!answer || answer == 'c') log->suppressions = SUPPRESSIONS_NONE;
    return answer == 'y';
}

static void log_report(MemcheckLog *log, const CheckedProgram *program,
                       const MemcheckReport *report) {
    g_autoptr(GString) lines = g_string_new("");
    if (!log->xml) {
        memcheck_report(lines, report, view_of(log));
        log_marked(log, program, '=', lines);
    }
    ProgramInfo process = identity_of(log, program);
    if (!wants_suppression(log, program)) {
        if (log->xml) xml_log_report(log->xml, &process, report, NULL);
        return;
    }
    g_auto(MemcheckSuppression) suppression =
        memcheck_suppression_new(report, &view_of(log)->stacks);
    if (log->xml) return xml_log_report(log->xml, &process, report, &suppression);
    memcheck_suppression_text(lines, &suppression);
    log_marked(log, program, 0, lines);
}

static void on_error(void *self, const CheckedProgram *program, const HeapError *error) {
    MemcheckLog *log = self;
    g_autoptr(GString) lines = g_string_new("");
    if (!log->xml && error->thread != (program == log->last_program ? log->last_thread : 1))
        g_string_printf(lines, "Thread %u:\n", error->thread);
    log->last_program = program;
    log->last_thread = error->thread;
    log_marked(log, program, '=', lines);
    g_auto(MemcheckReport) report = memcheck_report_error(error);
    log_report(log, program, &report);
}

// With -q, Memcheck says nothing of a signal that was sent, as abort() sends one.
static void on_crash(void *self, const CheckedProgram *program, const HeapCrash *crash) {
    const MemcheckLog *log = self;
    g_autoptr(GString) lines = g_string_new("");
    if (log->xml) {
        xml_fatal_signal(lines, crash, &view_of(log)->stacks);
        return log_xml(log, program, lines);
    }
    if (view_of(log)->is_quiet && crash->death.signal == SIGABRT) return;
    files_describe_signal(lines, (int)crash->death.signal);
    memcheck_crash(lines, crash, view_of(log));
    log_marked(log, program, '=', lines);
}

static void on_search(void *self, const CheckedProgram *program) {
    MemcheckLog *log = self;
    for (guint i = 0; i < program->report.records->len; i++) {
        if (!memcheck_lists_record(&program->report, i, view_of(log))) continue;
        g_auto(MemcheckReport) report = memcheck_report_leak(&program->report, i);
        log_report(log, program, &report);
    }
    g_autoptr(GString) lines = g_string_new("");
    if (!view_of(log)->is_quiet) memcheck_leak_summary(lines, &program->report);
    log_marked(log, program, '=', lines);
}

static void on_print(void *self, const CheckedProgram *program, unsigned thread, const char *text,
                     CallStack *stack) {
    const MemcheckLog *log = self;
    g_autoptr(GString) lines = g_string_new("");
    if (log->xml) {
        xml_message(lines, thread, text, stack, &view_of(log)->stacks);
        return log_xml(log, program, lines);
    }
    ProgramInfo process = identity_of(log, program);
    files_log_printed(log->files, &process, text);
    if (!stack) return;
    memcheck_stack(lines, stack, view_of(log));
    log_marked(log, program, '=', lines);
}

static void on_descriptors(void *self, const CheckedProgram *program, HeapDescriptorCounts counts) {
    const MemcheckLog *log = self;
    const bool is_quiet = view_of(log)->is_quiet;
    const bool lists_some =
        counts.open > counts.inherited || log->files->options->checks.tracking == TRACK_ALL_FDS;
    if (log->xml || (is_quiet && !lists_some)) return;
    g_autoptr(GString) lines = g_string_new(is_quiet ? "" : "\n");
    g_string_append_printf(lines, "FILE DESCRIPTORS: %u open (%u inherited) at exit.\n",
                           counts.open, counts.inherited);
    log_marked(log, program, '=', lines);
}

// The rarest come first, and of those the latest.
static int compare_errors(const void *left, const void *right) {
    const HeapError *a = *(HeapError *const *)left, *b = *(HeapError *const *)right;
    if (a->count != b->count) return a->count < b->count ? -1 : 1;
    return (a->number < b->number) - (a->number > b->number);
}

// For -s. Leaks and open descriptors have just been listed, and are not listed again.
static void log_error_list(MemcheckLog *log, const CheckedProgram *program) {
    const bool lists_suppressed = log->files->options->error_list == ERROR_LIST_ALL;
    const ErrorCounts *counts = &program->counts;
    g_autoptr(GString) lines = g_string_new("");
    g_autoptr(GPtrArray) errors = program_errors(program);
    g_ptr_array_sort(errors, compare_errors);
    for (guint i = 0, listed = 0; i < errors->len; i++) {
        const HeapError *error = errors->pdata[i];
        if ((error->suppression && !lists_suppressed) || error->fault.kind == FAULT_OPEN_DESCRIPTOR)
            continue;
        g_string_printf(lines, "\n%" PRIu64 " errors%s in context %u of %" PRIu64 ":\n",
                        error->count, error->suppression ? " (suppressed)" : "", ++listed,
                        counts->contexts + (lists_suppressed ? counts->suppressed_contexts : 0));
        log_marked(log, program, '=', lines);
        g_auto(MemcheckReport) report = memcheck_report_error(error);
        log_report(log, program, &report);
    }
    memcheck_used_suppressions(lines, program);
    log_marked(log, program, '-', lines);
    if (program->uses->len) g_string_append_c(lines, '\n');
    if (counts->errors || program->uses->len) memcheck_error_summary(lines, program);
    log_marked(log, program, '=', lines);
}

static void log_summaries(MemcheckLog *log, const CheckedProgram *program) {
    const MemcheckView *view = view_of(log);
    const bool lists_errors = log->files->options->error_list && !log->xml;
    g_autoptr(GString) lines = g_string_new("");
    if (!view->is_quiet) memcheck_heap_summary(lines, program);
    log_marked(log, program, '=', lines);
    if (memcheck_has_last_search(program, view))
        on_search(log, program);
    else if (!view->is_quiet && view->rules.leak_check != LEAK_CHECK_NO)
        g_string_append(lines, "Leaks were not sought.\n");
    if (!view->is_quiet || lists_errors) memcheck_error_summary(lines, program);
    log_marked(log, program, '=', lines);
    if (lists_errors) log_error_list(log, program);
}

static void on_end(void *self, const CheckedProgram *program) {
    MemcheckLog *log = self;
    ProgramInfo process = identity_of(log, program);
    g_autoptr(GString) lines = g_string_new("");
    if (!view_of(log)->is_quiet && !program->has_crashed)
        files_describe_signal(lines, program->end.signal);
    if (program->has_exited_at_error && !log->xml)
        g_string_append(lines, "\nExit program on first error (--exit-on-first-error=yes)\n");
    log_marked(log, program, '=', lines);
    if (log->xml) xml_log_finished(log->xml, &process);
    if (!program->has_exited_at_error && log->files->options->tool == VALGRIND_MEMCHECK)
        log_summaries(log, program);
    if (log->xml) xml_log_end(log->xml, &process, program);
}

HeapListener memcheck_log_listener(MemcheckLog *log) {
    return (HeapListener){log,       on_start, on_error,       on_crash,
                          on_search, on_print, on_descriptors, on_end};
}
