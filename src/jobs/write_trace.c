#include "jobs/write_trace.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NONE = -1,
    SYSTEM_CALL_STOP = SIGTRAP | 0x80, // with PTRACE_O_TRACESYSGOOD
    PTRACE_EVENT_SHIFT = 16,           // where a wait status has the PTRACE_EVENT_* of a stop
    LONGEST_TICK_US = 10000,           // of the kernel's timer, at 100 Hz
};

// The system calls that name a file which they, or later writes, may change.
typedef struct {
    long number;
    int folder_argument, path_argument;
    int flags_argument; // of open(); NONE if the call always counts
} NamingCall;

static const NamingCall naming_calls[] = {
    {SYS_openat, 0, 1, 2},      {SYS_openat2, 0, 1, NONE},  {SYS_renameat2, 2, 3, NONE},
    {SYS_renameat, 2, 3, NONE}, {SYS_linkat, 2, 3, NONE},   {SYS_truncate, NONE, 0, NONE},
#ifdef SYS_open
    {SYS_open, NONE, 0, 1},     {SYS_creat, NONE, 0, NONE}, {SYS_rename, NONE, 1, NONE},
    {SYS_link, NONE, 1, NONE},
#endif
};

// A read that reaches unmapped memory stops there, and returns what came before.
static char *read_path(pid_t thread, uint64_t address) {
    char text[PATH_MAX + 1] = "";
    g_autofree char *memory_path = g_strdup_printf("/proc/%d/mem", thread);
    int memory = open(memory_path, O_RDONLY | O_CLOEXEC);
    if (memory < 0) return NULL;
    ssize_t size = pread(memory, text, PATH_MAX, (off_t)address);
    close(memory);
    return size > 0 ? g_strdup(text) : NULL;
}

// The file need not exist yet, but its folder does.
static char *resolve(pid_t thread, int folder_descriptor, const char *path) {
    g_autofree char *whole =
        g_path_is_absolute(path) ? g_strdup(path)
        : folder_descriptor == AT_FDCWD
            ? g_strdup_printf("/proc/%d/cwd/%s", thread, path)
            : g_strdup_printf("/proc/%d/fd/%d/%s", thread, folder_descriptor, path);
    g_autofree char *folder = g_path_get_dirname(whole), *name = g_path_get_basename(whole);
    g_autofree char *real_folder = realpath(folder, NULL);
    return real_folder ? g_build_filename(real_folder, name, NULL) : NULL;
}

typedef struct {
    // From each path that may have been written to its state before the command first named it,
    // which is all zero if it was absent.
    GHashTable *named;
    GHashTable *read; // a set of paths
} TracedFiles;

// The settings in /proc and /sys, and devices such as /dev/stdout.
static bool is_virtual(const char *path) {
    return g_str_has_prefix(path, "/proc/") || g_str_has_prefix(path, "/sys/") ||
           (g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/shm/"));
}

// A symbolic link is noted beside its target, since either may be replaced.
static void note_read(TracedFiles *files, const char *path) {
    if (!path || is_virtual(path) || g_hash_table_contains(files->named, path) ||
        g_hash_table_contains(files->read, path))
        return;
    char *target = realpath(path, NULL);
    if (!target) return;
    g_hash_table_add(files->read, g_strdup(path));
    if (is_virtual(target))
        free(target);
    else
        g_hash_table_add(files->read, target);
}

// The kernel itself opens the program of a script's first line.
static void note_program(TracedFiles *files, pid_t thread) {
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", thread);
    g_autofree char *program = g_file_read_link(link, NULL);
    note_read(files, program);
}

// The system calls that name a file which is then read.
static const NamingCall reading_calls[] = {
    {SYS_openat, 0, 1, 2},       {SYS_openat2, 0, 1, NONE},
    {SYS_execve, NONE, 0, NONE}, {SYS_execveat, 0, 1, NONE},
#ifdef SYS_open
    {SYS_open, NONE, 0, 1},
#endif
};

static char *path_in_call(const NamingCall *kind, pid_t thread, const uint64_t *arguments) {
    int folder = kind->folder_argument == NONE ? AT_FDCWD : (int)arguments[kind->folder_argument];
    g_autofree char *typed = read_path(thread, arguments[kind->path_argument]);
    return typed ? resolve(thread, folder, typed) : NULL;
}

static void note_reading_call(TracedFiles *files, pid_t thread, uint64_t number,
                              const uint64_t *arguments) {
    for (size_t i = 0; i < G_N_ELEMENTS(reading_calls); i++) {
        const NamingCall *kind = &reading_calls[i];
        uint64_t flags = kind->flags_argument == NONE ? O_RDONLY : arguments[kind->flags_argument];
        if (number != (uint64_t)kind->number || (flags & O_ACCMODE) == O_WRONLY || flags & O_TRUNC)
            continue;
        g_autofree char *path = path_in_call(kind, thread, arguments);
        note_read(files, path);
    }
}

static void note_system_call(TracedFiles *files, pid_t thread) {
    GHashTable *named = files->named;
    struct __ptrace_syscall_info call;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof call, &call) <= 0 ||
        call.op != PTRACE_SYSCALL_INFO_ENTRY)
        return;
    const uint64_t *arguments = call.entry.args;
    note_reading_call(files, thread, call.entry.nr, arguments);
    for (size_t i = 0; i < G_N_ELEMENTS(naming_calls); i++) {
        const NamingCall *kind = &naming_calls[i];
        if (call.entry.nr != (uint64_t)kind->number ||
            (kind->flags_argument != NONE &&
             (arguments[kind->flags_argument] & O_ACCMODE) == O_RDONLY))
            continue;
        g_autofree char *path = path_in_call(kind, thread, arguments);
        if (!path || g_hash_table_contains(named, path)) continue;
        struct stat *before = g_new0(struct stat, 1);
        stat(path, before);
        g_hash_table_insert(named, g_steal_pointer(&path), before);
    }
}

// The signal to deliver as a stopped thread goes on. A new thread begins with a SIGSTOP of the
// tracing's own, and the stops at a fork or an exec are no signals.
static int signal_to_pass(int status) {
    int signal = WSTOPSIG(status);
    bool is_tracing_stop =
        signal == SYSTEM_CALL_STOP || signal == SIGSTOP || status >> PTRACE_EVENT_SHIFT;
    return is_tracing_stop ? 0 : signal;
}

// Lets every thread and child run from system call to system call. Returns the command's wait
// status.
static int follow(pid_t command, TracedFiles *files) {
    for (;;) {
        int status;
        pid_t thread = (pid_t)TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL));
        if (thread < 0 || (thread == command && !WIFSTOPPED(status))) return status;
        if (!WIFSTOPPED(status)) continue;
        if (WSTOPSIG(status) == SYSTEM_CALL_STOP) note_system_call(files, thread);
        if (status >> PTRACE_EVENT_SHIFT == PTRACE_EVENT_EXEC) note_program(files, thread);
        ptrace(PTRACE_SYSCALL, thread, 0, signal_to_pass(status));
    }
}

// A database that was opened for writing but only read is left out.
static bool was_written(const char *path, const struct stat *before) {
    struct stat after;
    return !is_virtual(path) && stat(path, &after) == 0 && S_ISREG(after.st_mode) &&
           (after.st_ino != before->st_ino || after.st_size != before->st_size ||
            memcmp(&after.st_mtim, &before->st_mtim, sizeof after.st_mtim) != 0);
}

// A folder that was moved into place brings all of its files.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the folders
static void add_written(GTree *written, const char *path, const struct stat *before) {
    if (was_written(path, before)) g_tree_insert(written, g_strdup(path), NULL);
    struct stat after;
    if (lstat(path, &after) != 0 || !S_ISDIR(after.st_mode) || after.st_ino == before->st_ino)
        return;
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        add_written(written, inner, &(struct stat){0});
    }
}

static int compare_paths(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    return strcmp(a, b);
}

static GStrv written_paths(GHashTable *named) {
    g_autoptr(GTree) written = g_tree_new_full(compare_paths, NULL, g_free, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, named);
    for (void *path, *before; g_hash_table_iter_next(&each, &path, &before);)
        add_written(written, path, before);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (GTreeNode *node = g_tree_node_first(written); node; node = g_tree_node_next(node))
        g_strv_builder_add(paths, g_tree_node_key(node));
    return g_strv_builder_end(paths);
}

// The child then stops at its exec. If it may not be traced, its exit status says why.
static void ask_to_be_traced(G_GNUC_UNUSED void *data) {
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) != 0) _exit(errno);
}

// The command, stopped before its first instruction; or 0.
static pid_t start_traced(char **argv, TracedFiles *files, GError **error) {
    g_autofree char *file = process_find_program(argv[0], error);
    if (!file) return 0;
    pid_t command = process_start(&(ProcessPlan){file, argv, .set_up = ask_to_be_traced}, error);
    if (!command) return 0;
    int status = 0;
    waitpid(command, &status, 0);
    if (WIFSTOPPED(status)) {
        g_autofree char *path = resolve(command, AT_FDCWD, file);
        note_read(files, path);
        note_program(files, command);
        return command;
    }
    error_set(error, ERROR_FAILED, "cannot trace its system calls: %s",
              g_strerror(WEXITSTATUS(status)));
    return 0;
}

GStrv write_trace_run(char **argv, GStrv *read_files, ProcessEnding *ending, GError **error) {
    // A file's time moves only at the kernel's tick, so one must pass since the build wrote it.
    g_usleep(LONGEST_TICK_US);
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) read = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    TracedFiles files = {named, read};
    pid_t command = start_traced(argv, &files, error);
    if (!command) return NULL;
    ptrace(PTRACE_SETOPTIONS, command, 0,
           PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
               PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
    ptrace(PTRACE_SYSCALL, command, 0, 0);
    *ending = process_ending(follow(command, &files));
    g_autofree GStrv paths = (GStrv)g_hash_table_get_keys_as_array(read, NULL);
    *read_files = g_strdupv(paths);
    return written_paths(named);
}
