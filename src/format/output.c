#include "format/output.h"

#include "base/atomic_file.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct Output {
    char *path;     // of the file to replace; else only a name for messages
    int descriptor; // our own, or -1
    FileKind kind;
    GPtrArray *sources;
};

static Output *output_new(const char *path, int descriptor, FileKind kind) {
    Output *output = g_new(Output, 1);
    *output = (Output){g_strdup(path), descriptor, kind, g_ptr_array_new_with_free_func(g_free)};
    return output;
}

static Output *refuse(const char *name, int reason, GError **error) {
    error_set(error, ERROR_BAD_INPUT, "cannot write to %s: %s", name, g_strerror(reason));
    return NULL;
}

static Output *copy_descriptor(int descriptor, const char *name, GError **error) {
    if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) return refuse(name, EBADF, error);
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return copy < 0 ? refuse(name, errno, error) : output_new(name, copy, FILE_UNKNOWN);
}

Output *output_open_descriptor(int descriptor, GError **error) {
    g_autofree char *name = descriptor == STDOUT_FILENO
                                ? g_strdup("standard output")
                                : g_strdup_printf("descriptor %d", descriptor);
    return copy_descriptor(descriptor, name, error);
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool path_names(const char *path, const struct stat *file) {
    struct stat status;
    return path && stat(path, &status) == 0 && is_same_file(&status, file);
}

static bool descriptor_is(int descriptor, const struct stat *file) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && is_same_file(&status, file);
}

// The open descriptor that `path` stands for, or -1. Opening it anew would lose the descriptor's
// offset, and replacing it would lose what the program has printed there.
static int named_descriptor(const char *path) {
    if (strcmp(path, "/dev/stdout") == 0 || strcmp(path, "-") == 0) return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0) return STDERR_FILENO;
    guint64 number;
    if ((g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/self/fd/")) &&
        g_ascii_string_to_unsigned(strrchr(path, '/') + 1, 10, 0, G_MAXINT, &number, NULL))
        return (int)number;
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return -1;
    return descriptor_is(STDOUT_FILENO, &file)   ? STDOUT_FILENO
           : descriptor_is(STDERR_FILENO, &file) ? STDERR_FILENO
                                                 : -1;
}

// An argument may name a file as a whole word or after an =, as in --input=FILE or if=FILE.
static bool is_an_argument(char *const *command, const struct stat *file) {
    for (char *const *word = command + 1; *word; word++) {
        const char *equals = strchr(*word, '=');
        if (path_names(*word, file) || (equals && path_names(equals + 1, file))) return true;
    }
    return false;
}

// What the file is to the command, or NULL if it is none of its inputs. A profile is kept when it
// is replaced, so an argument may name one.
static const char *role_as_input(const OutputPlan *plan, const struct stat *file, FileKind kind) {
    for (const char *const *input = plan->inputs; input && *input; input++)
        if (path_names(*input, file)) return "an input of this command";
    if (descriptor_is(STDIN_FILENO, file)) return "the standard input of this command";
    if (!plan->command || !plan->command[0]) return NULL;
    g_autofree char *program = g_find_program_in_path(plan->command[0]);
    if (path_names(program, file)) return "the program to run";
    bool is_kept = kind == FILE_PROFILE && plan->kind == FILE_PROFILE;
    return !is_kept && is_an_argument(plan->command, file) ? "an argument of the program" : NULL;
}

// Printed results have no format of their own, and anything may take their place.
static bool check_may_replace(const char *path, const OutputPlan *plan, GError **error) {
    struct stat file;
    if (stat(path, &file) != 0) return true;
    FileKind kind = file_kind_of(path);
    const char *role = role_as_input(plan, &file, kind);
    if (role)
        return error_set(
            error, ERROR_BAD_INPUT,
            "%s is %s and %s, so misscope will not write %s over it; name another file", path,
            file_kind_name(kind), role, file_kind_name(plan->kind));
    return kind == plan->kind || kind == FILE_UNKNOWN || kind == FILE_RESULTS ||
           error_set(error, ERROR_BAD_INPUT,
                     "%s is %s, so misscope will not write %s over it; name another file, or "
                     "remove that one first",
                     path, file_kind_name(kind), file_kind_name(plan->kind));
}

// Only trying tells: access() says yes to root even in /proc.
static bool can_replace(const char *path) {
    g_autofree char *target = atomic_file_target(path);
    if (access(target, W_OK) != 0 && errno != ENOENT) return false;
    g_autofree char *trial = g_strconcat(target, ".tmp-XXXXXX", NULL);
    int descriptor = g_mkstemp(trial);
    return descriptor >= 0 && close(descriptor) == 0 && unlink(trial) == 0;
}

static bool is_special_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

bool output_check(const char *path, const OutputPlan *plan, GError **error) {
    if (!*path) return refuse("''", ENOENT, error);
    if (named_descriptor(path) >= 0 || is_special_file(path))
        return error_set(error, ERROR_BAD_INPUT,
                         "cannot write %s to %s: it is not a regular file of its own; name another",
                         file_kind_name(plan->kind), path);
    return check_may_replace(path, plan, error) &&
           (can_replace(path) || refuse(path, errno, error));
}

static Output *open_in_place(const char *path, int flags, GError **error) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags, DEFFILEMODE);
    return descriptor < 0 ? refuse(path, errno, error) : output_new(path, descriptor, FILE_UNKNOWN);
}

Output *output_open(const char *path, const OutputPlan *plan, GError **error) {
    int descriptor = named_descriptor(path);
    if (descriptor >= 0) return output_open_descriptor(descriptor, error);
    if (is_special_file(path)) return open_in_place(path, 0, error);
    if (plan->mode == OUTPUT_REPLACE)
        return output_check(path, plan, error) ? output_new(path, -1, plan->kind) : NULL;
    if (!check_may_replace(path, plan, error)) return NULL;
    return open_in_place(path, O_CREAT | O_APPEND | (plan->mode == OUTPUT_LOG ? O_TRUNC : 0),
                         error);
}

int output_descriptor(const Output *output) {
    return output->descriptor;
}

bool output_shares_standard_error(const Output *output) {
    struct stat file;
    return fstat(output->descriptor, &file) == 0 && descriptor_is(STDERR_FILENO, &file);
}

void output_add_source(Output *output, const char *path) {
    g_ptr_array_add(output->sources, g_strdup(path));
}

static bool write_all(int descriptor, const char *bytes, size_t size_bytes) {
    for (size_t done = 0; done < size_bytes;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes + done, size_bytes - done));
        if (written < 0) return false;
        done += (size_t)written;
    }
    return true;
}

// The program that ran meanwhile may have put a file of its own there, so its kind is judged again.
static bool replace(const Output *output, const char *bytes, size_t size_bytes, GError **error) {
    if (!check_may_replace(output->path, &(OutputPlan){.kind = output->kind}, error)) return false;
    g_autoptr(AtomicFile) file = atomic_file_begin(output->path, output->sources, error);
    if (!file) return false;
    return write_all(atomic_file_descriptor(file), bytes, size_bytes)
               ? atomic_file_commit(file, error)
               : atomic_file_fail(file, error_write_reason(errno), error);
}

bool output_write(Output *output, const char *bytes, size_t size_bytes, GError **error) {
    if (output->descriptor < 0) return replace(output, bytes, size_bytes, error);
    return write_all(output->descriptor, bytes, size_bytes) ||
           error_set(error, ERROR_FAILED, "cannot write to %s: %s", output->path,
                     error_write_reason(errno));
}

void output_free(Output *output) {
    if (output->descriptor >= 0) close(output->descriptor);
    g_ptr_array_unref(output->sources);
    g_free(output->path);
    g_free(output);
}
