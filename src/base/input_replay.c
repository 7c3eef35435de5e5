#include "base/input_replay.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

// Descriptors that are not open are -1.
struct InputReplay {
    int original;
    off_t start; // in a file that can be read again; else -1
    GThread *copier;
    int to_program, copy, stop;
    int copy_error; // an errno
};

// False if the thread is to stop.
static bool wait_for(const InputReplay *replay, int descriptor, short events) {
    struct pollfd awaited[] = {{replay->stop, POLLIN, 0}, {descriptor, events, 0}};
    while (poll(awaited, G_N_ELEMENTS(awaited), -1) < 0 && errno == EINTR) continue;
    return !awaited[0].revents;
}

// A pipe that polls as writable takes PIPE_BUF bytes whole, and without blocking.
static void *copy_input(void *self) {
    InputReplay *replay = self;
    char buffer[PIPE_BUF];
    while (wait_for(replay, replay->to_program, POLLOUT) &&
           wait_for(replay, replay->original, POLLIN)) {
        const ssize_t count = read(replay->original, buffer, sizeof buffer);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
        if (count <= 0) break;
        errno = ENOSPC; // which is what a short write means
        if (!replay->copy_error && write(replay->copy, buffer, (size_t)count) != count)
            replay->copy_error = errno;
        if (write(replay->to_program, buffer, (size_t)count) != count) break;
    }
    close(replay->to_program);
    return NULL;
}

static bool start_copying(InputReplay *replay, GError **error) {
    int ends[2];
    replay->copy = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (replay->copy < 0 || (replay->stop = eventfd(0, EFD_CLOEXEC)) < 0 ||
        pipe2(ends, O_CLOEXEC) != 0)
        return error_set(
            error, ERROR_FAILED,
            "cannot keep a copy of the standard input in %s: %s; set TMPDIR, or redirect the "
            "input from a file",
            g_get_tmp_dir(), g_strerror(errno));
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    replay->to_program = ends[1];
    // Signals are for the thread that waits for the program.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    replay->copier = g_thread_new("input", copy_input, replay);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return true;
}

InputReplay *input_replay_begin(GError **error) {
    g_autoptr(InputReplay) replay = g_new(InputReplay, 1);
    *replay = (InputReplay){.original = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
                            .start = isatty(STDIN_FILENO) ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR),
                            .copy = -1,
                            .stop = -1};
    struct stat status;
    const bool is_stream = fstat(replay->original, &status) == 0 &&
                           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    return !is_stream || start_copying(replay, error) ? g_steal_pointer(&replay) : NULL;
}

static void stop_copying(InputReplay *replay) {
    if (!replay->copier) return;
    eventfd_write(replay->stop, 1);
    g_thread_join(g_steal_pointer(&replay->copier));
}

bool input_replay_rewind(InputReplay *replay, GError **error) {
    stop_copying(replay);
    if (replay->copy_error)
        return error_set(
            error, ERROR_FAILED,
            "cannot keep a copy of the standard input in %s: %s; set TMPDIR, or redirect the "
            "input from a file",
            g_get_tmp_dir(), g_strerror(replay->copy_error));
    if (replay->original < 0) return true;
    if (replay->start < 0) {
        if (replay->copy < 0) replay->copy = open("/dev/null", O_RDONLY | O_CLOEXEC);
        dup2(replay->copy, STDIN_FILENO);
    }
    lseek(STDIN_FILENO, MAX(replay->start, 0), SEEK_SET);
    return true;
}

void input_replay_free(InputReplay *replay) {
    stop_copying(replay);
    if (replay->original >= 0) dup2(replay->original, STDIN_FILENO);
    const int descriptors[] = {replay->original, replay->copy, replay->stop};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i] >= 0) close(descriptors[i]);
    g_free(replay);
}
