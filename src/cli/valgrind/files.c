#include "cli/valgrind/files.h"

#include "base/error.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char *value_of(const char *variable, const ProgramInfo *process) {
    return g_environ_getenv(process->variables, variable) ?: g_getenv(variable);
}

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
    const char *value = value_of(variable, process);
    if (!value) {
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

// `typed` is an IPv4 address, perhaps with a port.
static Output *connect_to(const char *typed, GError **error) {
    enum { USUAL_PORT = 1500 }; // of valgrind-listener
    g_auto(GStrv) parts = g_strsplit(typed, ":", 2);
    struct sockaddr_in address = {.sin_family = AF_INET};
    guint64 port = USUAL_PORT;
    if (inet_pton(AF_INET, parts[0], &address.sin_addr) != 1 ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 1, G_MAXUINT16, &port, NULL))) {
        error_set(error, ERROR_BAD_INPUT, "cannot read %s as a socket; write it as 127.0.0.1:1500",
                  typed);
        return NULL;
    }
    address.sin_port = htons((uint16_t)port);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    Output *output = NULL;
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        output = output_open_descriptor(fd, error);
    else
        error_set(error, ERROR_BAD_INPUT, "cannot connect to %s: %s; start the listener first",
                  typed, g_strerror(errno));
    if (fd >= 0) close(fd);
    return output;
}

static bool open_log(ValgrindFiles *files, ValgrindLog *log, const LogDestination *destination,
                     GError **error) {
    const char *pattern = log->pattern = destination->file;
    if (destination->socket) return (log->shared = connect_to(destination->socket, error));
    if (!pattern) return (log->shared = output_open_descriptor((int)destination->fd, error));
    // The log is shared unless its name depends on the pid.
    g_autofree char *one = expand(pattern, &(ProgramInfo){.pid = 1}, error);
    g_autofree char *other = expand(pattern, &(ProgramInfo){.pid = 2}, NULL);
    if (!one) return false;
    // Each process's lines are written at once, and go to the end.
    OutputPlan plan = {FILE_RESULTS, .command = files->options->argv, .mode = OUTPUT_LOG};
    return strcmp(one, other) != 0 || (log->shared = output_open(one, &plan, error));
}

static FileKind output_kind(const ValgrindOptions *options) {
    return valgrind_profiles_heap(options) ? FILE_HEAP_PROFILE : FILE_CALLGRIND;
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
    files->begun_us = g_get_monotonic_time();
    files->unfinished = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    files->first = (ProgramInfo){getpid(), getppid(), .folder = g_get_current_dir(),
                                 .command = g_strdupv(options->argv)};
    files->writers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *path = out_path(files, &files->first, error);
    if (!path) return NULL;
    // A file that cannot be written is refused before the program runs.
    const bool has_output = !valgrind_reports_errors(options);
    g_autoptr(Output) trial =
        has_output
            ? output_open(
                  path, &(OutputPlan){output_kind(files->options), .command = options->argv}, error)
            : NULL;
    if ((has_output && !trial) || !open_log(files, &files->log, &options->log, error) ||
        (options->writes_xml && !open_log(files, &files->xml, &options->xml, error)))
        return NULL;
    return g_steal_pointer(&files);
}

void files_free(ValgrindFiles *files) {
    g_clear_pointer(&files->log.shared, output_free);
    g_clear_pointer(&files->xml.shared, output_free);
    g_hash_table_unref(files->unfinished);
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
    replace(files, process, name, output_kind(files->options), text ? text : &(GString){.str = ""},
            !text);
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

void files_describe_start(GString *lines, const ValgrindOptions *options,
                          const ProgramInfo *process) {
    g_autofree char *command = command_text(process->command);
    g_string_append_printf(lines, "misscope " MISSCOPE_VERSION ", standing in for %s. %s\n",
                           valgrind_tool_names[options->tool],
                           options->tool == VALGRIND_NULGRIND   ? "Memory is not checked."
                           : valgrind_profiles_heap(options)    ? "Sizes and counts are measured."
                           : options->tool != VALGRIND_MEMCHECK ? "All counts are simulated."
                           : options->skips_definedness
                               ? "It checks the heap and the program's own pools,\nand not "
                                 "uninitialised values, or the bounds of the stack and globals."
                               : "It checks the heap, the program's own pools\nand uninitialised "
                                 "values, and not the bounds of the stack and globals.");
    g_string_append_printf(lines, "Command: %s\n", command);
    if (options->log.file || options->log.socket)
        g_string_append_printf(lines, "Parent PID: %d\n", process->parent_pid);
    g_string_append_c(lines, '\n');
}

char *files_elapsed(const ValgrindFiles *files) {
    const int64_t ms = (g_get_monotonic_time() - files->begun_us) / 1000;
    const int seconds = (int)(ms / 1000), minutes = seconds / 60, hours = minutes / 60;
    return g_strdup_printf("%02d:%02d:%02d:%02d.%03d", hours / 24, hours % 24, minutes % 60,
                           seconds % 60, (int)(ms % 1000));
}

static GString *with_prefixes(const ValgrindFiles *files, const ProgramInfo *process, char mark,
                              const char *lines) {
    if (!mark) return g_string_new(lines);
    g_autofree char *time = files->options->stamps_time ? files_elapsed(files) : NULL;
    GString *text = g_string_new("");
    for (const char *line = lines, *end; *line; line = end + (*end != 0)) {
        end = strchrnul(line, '\n');
        g_string_append_printf(text, "%c%c%s%s%d%c%c %.*s%.1s", mark, mark, time ? time : "",
                               time ? " " : "", process->pid, mark, mark, (int)(end - line), line,
                               end);
    }
    return text;
}

static void write_log(ValgrindFiles *files, const ValgrindLog *log, const ProgramInfo *process,
                      const GString *text, bool is_start) {
    if (process->is_forked && files->options->child_silent) return;
    g_autoptr(Output) own = NULL;
    if (!log->shared) {
        g_autofree char *name = expand(log->pattern, process, NULL);
        if (is_start) return replace(files, process, name, FILE_RESULTS, text, true);
        g_autofree char *path = path_of(process, name);
        OutputPlan plan = {FILE_RESULTS, .command = files->options->argv, .mode = OUTPUT_APPEND};
        if (!(own = output_open(path, &plan, first_error(files)))) return;
    }
    output_write(own ? own : log->shared, text->str, text->len, first_error(files));
}

void files_log_start(ValgrindFiles *files, const ProgramInfo *process) {
    g_autoptr(GString) lines = g_string_new("");
    if (!files->options->quiet && (!files->log.shared || !process->is_forked))
        files_describe_start(lines, files->options, process);
    g_autoptr(GString) text = with_prefixes(files, process, '=', lines->str);
    write_log(files, &files->log, process, text, true);
}

bool files_log_first_start(ValgrindFiles *files, GError **error) {
    files_log_start(files, &files->first);
    return files_check(files, error);
}

static void append_lines(ValgrindFiles *files, const ProgramInfo *process, char mark,
                         const char *lines) {
    g_autoptr(GString) text = with_prefixes(files, process, mark, lines);
    if (text->len) write_log(files, &files->log, process, text, false);
}

// The process's unfinished line, with `text` after it. The caller frees it.
static char *take_unfinished(ValgrindFiles *files, const ProgramInfo *process, const char *text) {
    const char *start = g_hash_table_lookup(files->unfinished, GINT_TO_POINTER(process->pid));
    char *whole = g_strconcat(start ? start : "", text, NULL);
    g_hash_table_remove(files->unfinished, GINT_TO_POINTER(process->pid));
    return whole;
}

void files_log_printed(ValgrindFiles *files, const ProgramInfo *process, const char *text) {
    enum { LONGEST_WAITING_BYTES = 1 << 16 }; // so a program that never ends its line costs no more
    g_autofree char *whole = take_unfinished(files, process, text);
    char *rest = strrchr(whole, '\n') ? strrchr(whole, '\n') + 1 : whole;
    if (strlen(rest) > LONGEST_WAITING_BYTES) {
        g_autofree char *ended = g_strconcat(whole, "\n", NULL);
        return append_lines(files, process, '*', ended);
    }
    if (*rest)
        g_hash_table_insert(files->unfinished, GINT_TO_POINTER(process->pid), g_strdup(rest));
    *rest = 0;
    append_lines(files, process, '*', whole);
}

void files_log_marked(ValgrindFiles *files, const ProgramInfo *process, char mark,
                      const char *lines) {
    if (g_hash_table_contains(files->unfinished, GINT_TO_POINTER(process->pid)))
        files_log_printed(files, process, "\n");
    append_lines(files, process, mark, lines);
}

void files_log_more(ValgrindFiles *files, const ProgramInfo *process, const char *lines) {
    files_log_marked(files, process, '=', lines);
}

void files_write_xml(ValgrindFiles *files, const ProgramInfo *process, const GString *text,
                     bool is_start) {
    write_log(files, &files->xml, process, text, is_start);
}

GStrv files_xml_bindings(const ValgrindFiles *files, const ProgramInfo *process) {
    g_autoptr(GStrvBuilder) bindings = g_strv_builder_new();
    for (const char *at = files->xml.pattern; at && (at = strchr(at, '%')); at += 2) {
        if (at[1] != 'q') continue;
        g_autofree char *name = g_strndup(at + 3, strcspn(at + 3, "}"));
        g_autofree char *binding = g_strconcat(name, "=", value_of(name, process), NULL);
        g_strv_builder_add(bindings, binding);
    }
    return g_strv_builder_end(bindings);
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
