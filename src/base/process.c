#include "base/process.h"

#include "base/error.h"
#include "base/small_fork.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_PATH "/bin:/usr/bin" // as in execvp()

char *process_find_program(const char *name, GError **error) {
    if (strchr(name, '/')) return g_strdup(name);
    const char *path = g_getenv("PATH");
    // An empty entry of PATH means the current folder, and so does an empty PATH.
    g_auto(GStrv) folders = g_strsplit(!path ? DEFAULT_PATH : *path ? path : ".", ":", 0);
    g_autofree char *last_resort = NULL;
    for (char **folder = folders; *name && *folder; folder++) {
        g_autofree char *file = g_strconcat(**folder ? *folder : ".", "/", name, NULL);
        if (!g_file_test(file, G_FILE_TEST_IS_REGULAR)) continue;
        if (access(file, X_OK) == 0) return g_steal_pointer(&file);
        if (!last_resort) last_resort = g_steal_pointer(&file);
    }
    if (last_resort) return g_steal_pointer(&last_resort);
    bool is_here = g_file_test(name, G_FILE_TEST_IS_REGULAR);
    error_set(error, ERROR_NOT_FOUND, "cannot find the program '%s' in PATH; %s%s", name,
              is_here ? "for the one here, say ./" : "check its name, or give its path",
              is_here ? name : "");
    return NULL;
}

static bool refuse_exec(const ProcessPlan *plan, int cause, GError **error) {
    bool is_missing = cause == ENOENT || cause == ENOTDIR;
    bool lacks_interpreter = is_missing && g_file_test(plan->file, G_FILE_TEST_IS_REGULAR);
    return error_set(error, is_missing ? ERROR_NOT_FOUND : ERROR_NOT_EXECUTABLE,
                     "cannot run %s: %s", plan->argv[0],
                     lacks_interpreter ? "its interpreter is missing" : g_strerror(cause));
}

static bool refuse_fork(const ProcessPlan *plan, int cause, GError **error) {
    return error_set(error, ERROR_FAILED, "cannot start a process for %s: %s", plan->argv[0],
                     g_strerror(cause));
}

static void set_up_child(const ProcessPlan *plan) {
    if (plan->signals) signals_restore(plan->signals);
    if (plan->set_up) plan->set_up(plan->data);
}

// A function whose address is taken is looked up when misscope starts. Looking it up at its first
// call would map parts of every library into a process that is meant to be small.
static typeof(execvpe) *const volatile exec_script = execvpe;

// Returns only after a failure, with its errno. execvpe() is there for a script without a #! line,
// which it gives to the shell. See small_fork_sibling() for why it is not the first attempt.
static int exec_command(const ProcessPlan *plan) {
    char *const *environment = plan->environment ? plan->environment : environ;
    syscall(SYS_execve, plan->file, plan->argv, environment);
    if (errno == ENOEXEC) exec_script(plan->file, plan->argv, environment);
    return errno;
}

static _Noreturn void exec_in_shared_memory(const ProcessPlan *plan, volatile int *failure) {
    set_up_child(plan);
    *failure = exec_command(plan);
    _exit(ERROR_FAILED);
}

// posix_spawn() works the same way, but cannot call `set_up`.
pid_t process_start(const ProcessPlan *plan, GError **error) {
    g_assert(strchr(plan->file, '/') && !plan->wants_peak);
    volatile int failure = 0;
    pid_t child = vfork();
    if (child == 0) exec_in_shared_memory(plan, &failure); // NOLINT(clang-analyzer-unix.Vfork)
    if (child < 0) {
        refuse_fork(plan, errno, error);
        return 0;
    }
    if (!failure) return child;
    waitpid(child, NULL, 0);
    refuse_exec(plan, failure, error);
    return 0;
}

// The child waits for one byte on a socket. A successful exec closes its end, and after a failed
// one it sends the errno.
struct HeldProcess {
    ProcessPlan plan;
    pid_t pid;
    int socket; // -1 once the command runs
};

// Returns only in a smaller process, which takes this one's place. The parent is sent its id, or
// minus an errno.
static void become_small(int socket) {
    pid_t sibling = small_fork_sibling();
    if (sibling == 0) return;
    if (sibling < 0) sibling = -errno;
    send(socket, &sibling, sizeof sibling, MSG_NOSIGNAL);
    _exit(0);
}

// The parent's side of become_small(). Returns what fork() does.
static pid_t await_small_sibling(pid_t child, int socket) {
    pid_t sibling = -ECHILD;
    TEMP_FAILURE_RETRY(recv(socket, &sibling, sizeof sibling, 0));
    waitpid(child, NULL, 0);
    if (sibling > 0) return sibling;
    errno = -sibling;
    return -1;
}

static _Noreturn void exec_when_released(const ProcessPlan *plan, int socket) {
    set_up_child(plan);
    if (plan->wants_peak) become_small(socket);
    char release;
    if (TEMP_FAILURE_RETRY(syscall(SYS_read, socket, &release, 1)) == 1) {
        int cause = exec_command(plan);
        send(socket, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(ERROR_FAILED);
}

HeldProcess *process_hold(const ProcessPlan *plan, GError **error) {
    g_assert(strchr(plan->file, '/'));
    enum { PARENT_END, CHILD_END };
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        refuse_fork(plan, errno, error);
        return NULL;
    }
    pid_t child = fork();
    if (child == 0) {
        close(ends[PARENT_END]);
        exec_when_released(plan, ends[CHILD_END]);
    }
    close(ends[CHILD_END]); // which leaves errno alone, as it cannot fail
    if (child > 0 && plan->wants_peak) child = await_small_sibling(child, ends[PARENT_END]);
    if (child < 0) refuse_fork(plan, errno, error);
    if (child > 0)
        return g_memdup2(&(HeldProcess){*plan, child, ends[PARENT_END]}, sizeof(HeldProcess));
    close(ends[PARENT_END]);
    return NULL;
}

pid_t held_process_id(const HeldProcess *held) {
    return held->pid;
}

bool held_process_release(HeldProcess *held, GError **error) {
    g_assert(held->socket >= 0);
    send(held->socket, "", 1, MSG_NOSIGNAL);
    int cause;
    if (TEMP_FAILURE_RETRY(read(held->socket, &cause, sizeof cause)) == sizeof cause)
        return refuse_exec(&held->plan, cause, error);
    close(held->socket);
    held->socket = -1;
    return true;
}

void held_process_free(HeldProcess *held) {
    if (held->socket >= 0) {
        close(held->socket);
        waitpid(held->pid, NULL, 0);
    }
    g_free(held);
}

ProcessEnding process_ending(int wait_status) {
    if (!WIFSIGNALED(wait_status)) return (ProcessEnding){WEXITSTATUS(wait_status), 0};
    return (ProcessEnding){128 + WTERMSIG(wait_status), WTERMSIG(wait_status)};
}

char *process_ending_text(ProcessEnding ending) {
    return ending.signal ? g_strdup_printf("signal %d", ending.signal)
                         : g_strdup_printf("status %d", ending.exit_status);
}
