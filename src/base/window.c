#include "base/window.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEVER UINT64_MAX

enum { NS_PER_MS = 1000000, MAX_COMMAND_BYTES = 64 };

struct Window {
    int commands, answers;         // our own descriptors, or -1
    uint64_t delay_ns, timeout_ns; // NEVER once they have passed
    bool is_open, has_opened, owes_answer, wants_snapshot;
    uint64_t opened_ns, earlier_open_ns;
    char command[MAX_COMMAND_BYTES + 1]; // the last that was read
};

// With both ends open, neither opening nor reading depends on whether the other side is there yet.
static int open_fifo(const char *path, GError **error) {
    struct stat status;
    int descriptor = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode))
        return descriptor;
    error_set(error, ERROR_BAD_INPUT, "--control cannot use %s: %s; make it with mkfifo", path,
              descriptor < 0 ? g_strerror(errno) : "it is not a FIFO");
    if (descriptor >= 0) close(descriptor);
    return -1;
}

static int copy_descriptor(const char *number, GError **error) {
    guint64 given;
    int copy = g_ascii_string_to_unsigned(number, 10, 0, G_MAXINT, &given, NULL)
                   ? fcntl((int)given, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                   : -1;
    if (copy < 0)
        error_set(error, ERROR_BAD_INPUT, "--control needs an open descriptor, and '%s' is none",
                  number);
    return copy;
}

static bool open_control(Window *window, const char *control, GError **error) {
    bool is_fifo = g_str_has_prefix(control, "fifo:");
    g_auto(GStrv) ends = is_fifo || g_str_has_prefix(control, "fd:")
                             ? g_strsplit(strchr(control, ':') + 1, ",", 2)
                             : NULL;
    if (!ends || !ends[0])
        return error_set(error, ERROR_BAD_INPUT,
                         "--control takes fifo:CTL[,ACK] or fd:CTL[,ACK], not '%s'", control);
    int (*open_end)(const char *, GError **) = is_fifo ? open_fifo : copy_descriptor;
    return (window->commands = open_end(ends[0], error)) >= 0 &&
           (!ends[1] || (window->answers = open_end(ends[1], error)) >= 0);
}

Window *window_new(const WindowOptions *options, GError **error) {
    g_autoptr(Window) window = g_new0(Window, 1);
    window->commands = window->answers = -1;
    window->delay_ns = options->delay_ms > 0 ? (uint64_t)options->delay_ms * NS_PER_MS : NEVER;
    window->timeout_ns = options->timeout_ms ? (uint64_t)options->timeout_ms * NS_PER_MS : NEVER;
    window->is_open = window->has_opened = !options->delay_ms;
    return !options->control || open_control(window, options->control, error)
               ? g_steal_pointer(&window)
               : NULL;
}

void window_free(Window *window) {
    if (window->commands >= 0) close(window->commands);
    if (window->answers >= 0) close(window->answers);
    g_free(window);
}

int window_descriptor(const Window *window) {
    return window->commands;
}

int window_wait_ms(const Window *window, uint64_t elapsed_ns) {
    uint64_t due_ns = MIN(window->delay_ns, window->timeout_ns);
    if (due_ns == NEVER) return -1;
    return (int)((due_ns - MIN(due_ns, elapsed_ns) + NS_PER_MS - 1) / NS_PER_MS);
}

bool window_opens_within(const Window *window, uint64_t elapsed_ns, uint64_t lead_ns) {
    return window->delay_ns <= elapsed_ns + lead_ns;
}

static void set_open(Window *window, bool is_open, uint64_t elapsed_ns) {
    window->earlier_open_ns = window_open_ns(window, elapsed_ns);
    window->opened_ns = elapsed_ns;
    window->is_open = is_open;
    window->has_opened |= is_open;
}

// A command ends with a newline, a null byte, or the end of what was written. It is read a byte at
// a time, so that the next one stays in the pipe. If the controlling process dies, the run goes on.
static bool read_command(Window *window) {
    size_t length = 0;
    char byte = '\0';
    while (window->commands >= 0 &&
           poll(&(struct pollfd){window->commands, POLLIN, 0}, 1, 0) == 1) {
        if (read(window->commands, &byte, 1) != 1) {
            close(window->commands);
            window->commands = -1;
        } else if (byte == '\n' || !byte) {
            if (length) break;
        } else if (length < MAX_COMMAND_BYTES) {
            window->command[length++] = byte;
        }
    }
    window->command[length] = '\0';
    return length > 0;
}

// As in perf, an unknown command is ignored and gets no answer.
bool window_step(Window *window, uint64_t elapsed_ns) {
    if (elapsed_ns >= window->delay_ns) {
        window->delay_ns = NEVER;
        set_open(window, true, elapsed_ns);
        return true;
    }
    if (!read_command(window)) return false;
    const char *command = g_strstrip(window->command);
    bool enables = strcmp(command, "enable") == 0, disables = strcmp(command, "disable") == 0;
    if (enables || disables) set_open(window, enables, elapsed_ns);
    window->wants_snapshot = strcmp(command, "snapshot") == 0;
    window->owes_answer =
        enables || disables || window->wants_snapshot || strcmp(command, "ping") == 0;
    return true;
}

bool window_wants_snapshot(const Window *window) {
    return window->wants_snapshot;
}

// perf sends the null byte too, and its clients read five bytes. One that has gone must not kill
// us.
void window_acknowledge(Window *window) {
    static const char answer[] = "ack\n";
    if (window->owes_answer && window->answers >= 0) {
        struct sigaction old;
        sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &old);
        G_GNUC_UNUSED ssize_t written = write(window->answers, answer, sizeof answer);
        sigaction(SIGPIPE, &old, NULL);
    }
    window->owes_answer = window->wants_snapshot = false;
}

bool window_is_open(const Window *window) {
    return window->is_open;
}

bool window_has_opened(const Window *window) {
    return window->has_opened;
}

uint64_t window_open_ns(const Window *window, uint64_t elapsed_ns) {
    return window->earlier_open_ns +
           (window->is_open ? elapsed_ns - MIN(window->opened_ns, elapsed_ns) : 0);
}

bool window_take_timeout(Window *window, uint64_t elapsed_ns) {
    if (elapsed_ns < window->timeout_ns) return false;
    window->timeout_ns = NEVER;
    return true;
}
