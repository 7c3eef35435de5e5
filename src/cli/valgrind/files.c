#include "cli/valgrind/files.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

// Appends what the escape after a % stands for, and returns its last character; or NULL.
static const char *expand_escape(GString *name, const char *at, const ProgramInfo *process,
                                 GError **error) {
    if (*at == 'p' || *at == '%') {
        g_string_append_printf(name, *at == 'p' ? "%d" : "%%", process->pid);
        return at;
    }
    const char *end = g_str_has_prefix(at, "q{") ? strchr(at, '}') : NULL;
    if (!end) {
        error_set(error, ERROR_BAD_INPUT, "after %% must come p, q{NAME} or another %%");
        return NULL;
    }
    g_autofree char *variable = g_strndup(at + 2, (size_t)(end - at - 2));
    const char *value = g_environ_getenv(process->variables, variable);
    if (!value && !(value = g_getenv(variable))) {
        error_set(error, ERROR_BAD_INPUT, "the variable %s is not set", variable);
        return NULL;
    }
    g_string_append(name, value);
    return end;
}

static char *expand(const char *pattern, const ProgramInfo *process, GError **error) {
    g_autoptr(GString) name = g_string_new("");
    for (const char *at = pattern; *at; at++) {
        if (*at != '%') {
            g_string_append_c(name, *at);
        } else if (!(at = expand_escape(name, at + 1, process, error))) {
            g_prefix_error(error, "cannot make a file name from %s: ", pattern);
            return NULL;
        }
    }
    return g_strdup(name->str);
}

static bool open_log(ValgrindFiles *files, GError **error) {
    const char *pattern = files->options->log_file;
    if (!pattern)
        return (files->shared_log = output_open_descriptor((int)files->options->log_fd, error));
    // The log is shared unless its name depends on the pid.
    g_autofree char *one = expand(pattern, &(ProgramInfo){.pid = 1}, error);
    g_autofree char *other = expand(pattern, &(ProgramInfo){.pid = 2}, NULL);
    if (!one) return false;
    // Each process's lines are written at once, and go to the end.
    OutputPlan plan = {FILE_RESULTS, .command = files->options->argv, .mode = OUTPUT_LOG};
    return strcmp(one, other) != 0 || (files->shared_log = output_open(one, &plan, error));
}

static char *out_path(const ValgrindFiles *files, const ProgramInfo *process, GError **error) {
    const ValgrindOptions *options = files->options;
    return options->out_file
               ? expand(options->out_file, process, error)
               : g_strdup_printf("%s.out.%d", valgrind_tool_names[options->tool], process->pid);
}

ValgrindFiles *files_new(const ValgrindOptions *options, GError **error) {
    g_autoptr(ValgrindFiles) files = g_new0(ValgrindFiles, 1);
    files->options = options;
    files->first = (ProgramInfo){getpid(), getppid(), .folder = g_get_current_dir(),
                                 .command = g_strdupv(options->argv)};
    files->writers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *path = out_path(files, &files->first, error);
    if (!path) return NULL;
    // A file that cannot be written is refused before the program runs.
    g_autoptr(Output) trial =
        options->tool == VALGRIND_MEMCHECK
            ? NULL
            : output_open(path, &(OutputPlan){FILE_CALLGRIND, .command = options->argv}, error);
    if (!trial && options->tool != VALGRIND_MEMCHECK) return NULL;
    return open_log(files, error) ? g_steal_pointer(&files) : NULL;
}

void files_free(ValgrindFiles *files) {
    g_clear_pointer(&files->shared_log, output_free);
    g_hash_table_unref(files->writers);
    program_info_clear(&files->first);
    g_clear_error(&files->error);
    g_free(files);
}

bool files_check(const ValgrindFiles *files, GError **error) {
    if (files->error) g_propagate_error(error, g_error_copy(files->error));
    return !files->error;
}

static GError **first_error(ValgrindFiles *files) {
    return files->error ? NULL : &files->error;
}

static char *path_of(const ProgramInfo *process, const char *name) {
    return g_path_is_absolute(name) ? g_strdup(name)
                                    : g_build_filename(process->folder, name, NULL);
}

// The programs that one process runs can be heard of in any order, so what one of them writes at
// its start gives way to anything of a later one.
static void replace(ValgrindFiles *files, const ProgramInfo *process, const char *name,
                    FileKind kind, const GString *text, bool is_start) {
    char *path = path_of(process, name);
    int64_t latest_us = (intptr_t)g_hash_table_lookup(files->writers, path);
    if (!is_start || latest_us <= process->begun_us) {
        g_autoptr(Output) output = output_open(
            path, &(OutputPlan){kind, .command = files->options->argv}, first_error(files));
        if (output) output_write(output, text->str, text->len, first_error(files));
    }
    g_hash_table_insert(files->writers, path, (void *)(intptr_t)MAX(latest_us, process->begun_us));
}

void files_write(ValgrindFiles *files, const ProgramInfo *process, const char *suffix,
                 const GString *text) {
    g_autofree char *base = out_path(files, process, NULL);
    g_autofree char *name = g_strconcat(base, suffix, NULL);
    replace(files, process, name, FILE_CALLGRIND, text ? text : &(GString){.str = ""}, !text);
}

static char *command_text(char *const *words) {
    g_autoptr(GString) text = g_string_new("");
    for (char *const *word = words; *word; word++) {
        if (word != words) g_string_append_c(text, ' ');
        for (const char *at = *word; *at; at++) {
            if (strchr(" <>\\", *at)) g_string_append_c(text, '\\');
            g_string_append_c(text, *at);
        }
    }
    return text_printable(text->str);
}

static void append_start(GString *lines, const ValgrindOptions *options,
                         const ProgramInfo *process) {
    if (options->quiet) return;
    g_autofree char *command = command_text(process->command);
    g_string_append_printf(lines, "misscope " MISSCOPE_VERSION ", standing in for %s. %s\n",
                           valgrind_tool_names[options->tool],
                           options->tool != VALGRIND_MEMCHECK
                               ? "All counts are simulated."
                               : "It checks the heap and the program's own pools,\nand not "
                                 "uninitialised values, the stack or globals.");
    g_string_append_printf(lines, "Command: %s\n", command);
    if (options->log_file) g_string_append_printf(lines, "Parent PID: %d\n", process->parent_pid);
    g_string_append_c(lines, '\n');
}

static GString *with_prefixes(const ProgramInfo *process, const char *lines) {
    GString *text = g_string_new("");
    for (const char *line = lines, *end; (end = strchr(line, '\n')); line = end + 1)
        g_string_append_printf(text, "==%d== %.*s\n", process->pid, (int)(end - line), line);
    return text;
}

// `last_lines` is NULL at the start.
static void write_log(ValgrindFiles *files, const ProgramInfo *process, const char *last_lines) {
    const ValgrindOptions *options = files->options;
    if (process->is_forked && options->child_silent) return;
    g_autoptr(GString) lines = g_string_new("");
    if (!files->shared_log || (!last_lines && !process->is_forked))
        append_start(lines, options, process);
    if (last_lines) g_string_append(lines, last_lines);
    g_autoptr(GString) text = with_prefixes(process, lines->str);
    if (files->shared_log) {
        output_write(files->shared_log, text->str, text->len, first_error(files));
        return;
    }
    g_autofree char *name = expand(options->log_file, process, NULL);
    replace(files, process, name, FILE_RESULTS, text, !last_lines);
}

void files_log_start(ValgrindFiles *files, const ProgramInfo *process) {
    write_log(files, process, NULL);
}

bool files_log_first_start(ValgrindFiles *files, GError **error) {
    files_log_start(files, &files->first);
    return files_check(files, error);
}

void files_log_more(ValgrindFiles *files, const ProgramInfo *process, const char *lines) {
    const ValgrindOptions *options = files->options;
    if (!*lines || (process->is_forked && options->child_silent)) return;
    g_autoptr(GString) text = with_prefixes(process, lines);
    g_autoptr(Output) own_log = NULL;
    if (!files->shared_log) {
        g_autofree char *name = expand(options->log_file, process, NULL);
        g_autofree char *path = path_of(process, name);
        OutputPlan plan = {FILE_RESULTS, .command = options->argv, .mode = OUTPUT_APPEND};
        if (!(own_log = output_open(path, &plan, first_error(files)))) return;
    }
    output_write(own_log ? own_log : files->shared_log, text->str, text->len, first_error(files));
}

void files_log_end(ValgrindFiles *files, const ProgramInfo *process, const char *lines) {
    write_log(files, process, lines);
}

void files_describe_warnings(GString *lines, const Warnings *warnings, guint count) {
    for (guint i = 0; i < count; i++) {
        g_autofree char *warning = text_printable(warnings_at(warnings, i));
        g_string_append_printf(lines, "Warning: %s\n", warning);
    }
}

void files_describe_signal(GString *lines, int signal) {
    const char *name = sigabbrev_np(signal);
    if (signal)
        g_string_append_printf(lines,
                               "Process terminating with default action of signal %d (SIG%s)\n",
                               signal, name ? name : "RT");
}
