// What is watched, and for how long: a command, running processes (-p), or CPUs (-a, -C). With
// processes or CPUs, a command only sets the duration.
//
//     g_autoptr(Target) target = target_new(&options, error);  // a command is held before its exec
//     ... open each encoding at watched_scopes(target_watched(target), ...) ...
//     target_release(target, error);                           // then enable, unless `from_exec`
//     while (!target_wait(target, descriptors, count, timeout_ms)) ...
//     target_result(target);
//
// While a Target exists, the signals that would end misscope go to the command; with no command
// they end the wait. Create it before any thread.
#pragma once

#include "base/window.h"
#include "collect/pmu/event_open.h"

#include <poll.h>

// What these point to must outlive the Target.
typedef struct {
    char **argv;       // looked up in PATH; or NULL
    GArray *processes; // pid_t; or NULL
    GArray *cpus;      // int; or NULL
    bool no_inherit;
    bool pinned; // the command runs only on `pin_cpu`
    int pin_cpu;
    WindowOptions window;
    bool wants_peak; // of memory
    // Unless it is NULL, the command's process id is stored here as soon as the command runs. In
    // shared memory, that lets another process kill it.
    volatile pid_t *command_id;
} TargetOptions;

typedef struct {
    GArray *threads;     // pid_t; NULL when whole CPUs are watched
    GArray *cpus;        // int: those that are watched; NULL for all that are online
    bool inherit;        // new threads and children count too
    bool inherit_thread; // new threads count, but not children
    bool from_exec;      // the events start by themselves, at the command's exec
} Watched;

// The EventScopes at which to open an encoding. `each_cpu` gives a thread one for every CPU, which
// an inherited event needs if it is to have a buffer.
GArray *watched_scopes(const Watched *watched, const EventEncoding *encoding, bool each_cpu);

// Makes the event start stopped, and follow the threads and children that it should.
void watched_follow(const Watched *watched, struct perf_event_attr *attr);

typedef struct {
    int exit_status;     // the command's own, or 128 + signal; 0 with no command
    int signal;          // that killed the command, or 0
    bool interrupted;    // misscope got a signal
    bool timed_out;      // the command was sent SIGTERM; dying of that counts as exiting with 0
    bool was_counted;    // the window was open at some time
    bool left_processes; // the command has ended, but some of its descendants go on
    uint64_t elapsed_ns;
    uint64_t user_ns, system_ns; // of the command and its descendants that have ended
    uint64_t peak_bytes;         // the resident size of the largest of those, if `wants_peak`
} TargetResult;

typedef struct Target Target;

Target *target_new(const TargetOptions *options, GError **error);

// The same for a run on which no event will be opened. Its command need not be held, which makes
// it cheaper to start.
Target *target_new_without_events(const TargetOptions *options, GError **error);

// A command that is still held never runs. One that is running is left to run.
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

const Watched *target_watched(const Target *target);

// A watched process has a thread that was not there when the Target was made. If it began while
// events were being opened, it may have inherited all, some or none of them. So after opening, make
// a new Target and open again, up to TARGET_ATTACH_ATTEMPTS times in all.
bool target_has_new_threads(const Target *target);
enum { TARGET_ATTACH_ATTEMPTS = 20 };
#define TARGET_NEW_THREADS_WARNING                                                                 \
    "the process kept starting threads while misscope attached to it, so some may be left out"

// Starts the clock and the command. Fails with ERROR_NOT_FOUND or ERROR_NOT_EXECUTABLE.
bool target_release(Target *target, GError **error);
uint64_t target_elapsed_ns(const Target *target);

// Sleeps until the target ends, which gives true, or one of the descriptors (there may be none) has
// an event, or the timeout (-1 for none) passes. It may also return early.
bool target_wait(Target *target, struct pollfd *descriptors, size_t count, int timeout_ms);

// target_wait() returns when the window may have something for window_step(), and keeps its
// timeout.
Window *target_window(const Target *target);

const TargetResult *target_result(const Target *target);

// All of the command was to be watched, yet it used clearly more processor time than the `seen_ns`
// for which its events were enabled.
bool target_escaped_events(const TargetOptions *options, const TargetResult *result,
                           uint64_t seen_ns);
#define TARGET_ESCAPED_WARNING                                                                     \
    "part of the command's processor time was not watched; the kernel stops watching at the exec " \
    "of a set-user-ID program"

// Holds the calling thread, and what it starts, to one CPU.
bool pin_to_cpu(int cpu, GError **error);
