// The one way to start a command that is measured. There are two forms:
//
//     pid_t pid = process_start(&plan, error);                 // cheap, since nothing is copied
//
//     g_autoptr(HeldProcess) held = process_hold(&plan, error);
//     ... attach counters to held_process_id(held) ...
//     held_process_release(held, error);                       // only now does it exec
//
// Either way the command inherits this process's streams and folder, and the caller waits for it.
// A command that cannot be run gives ERROR_NOT_FOUND or ERROR_NOT_EXECUTABLE, the statuses that a
// shell would give, and leaves no process to wait for.
#pragma once

#include "base/signals.h"

#include <glib.h>
#include <stdbool.h>

// The file that a shell would run for this name: the name itself if it has a slash, and else the
// first match in PATH. A match that may not be executed is a last resort, so that trying to run it
// gives the right error.
char *process_find_program(const char *name, GError **error);

// What it points to must last until the exec.
typedef struct {
    const char *file; // from process_find_program()
    char *const *argv;
    char *const *environment;    // NULL for this process's
    const SavedSignals *signals; // to restore in the child; NULL if none are held

    // Called in the child before its exec, unless it is NULL. The child may share this process's
    // memory, so the function must only make system calls.
    void (*set_up)(void *data);
    void *data;

    // Without this, the kernel's figure for the command's peak memory is at least misscope's size.
    // It needs process_hold().
    bool wants_peak;
} ProcessPlan;

// Returns once the exec has succeeded; or 0, with an error.
pid_t process_start(const ProcessPlan *plan, GError **error);

typedef struct HeldProcess HeldProcess;

HeldProcess *process_hold(const ProcessPlan *plan, GError **error);
pid_t held_process_id(const HeldProcess *held);

// Returns once the exec has succeeded or failed.
bool held_process_release(HeldProcess *held, GError **error);

// A process that is still held ends without running the command. One that was released runs on.
void held_process_free(HeldProcess *held);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeldProcess, held_process_free)

typedef struct {
    int exit_status; // the process's own, or 128 + signal, as in a shell
    int signal;      // that killed it, or 0
} ProcessEnding;

// From the status that waitpid() gives for a process that has ended.
ProcessEnding process_ending(int wait_status);

// "status 3" or "signal 9". The caller frees it.
char *process_ending_text(ProcessEnding ending);
