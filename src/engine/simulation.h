// Runs a program under the recorder, and the models over its trace.
//
// This is the engine's one entry. Behind it, from the outside in:
//     launch.h         starts the program, and watches it from the calling thread
//     window_control.h, snapshot.h    what that does at its delay and its commands
//     scheduler.h      runs the stages of each program thread on the host's threads
//     l1_stage.h       reads a thread's ring, with trace_events.h and batch_filler.h
//     later_stages.h   finishes its batches, and shows them to observer_list.h
//     memory_order.h   keeps the threads of a process in step where its memory changes
//     thread_group.h   interleaves their batches, for the caches that they share
//     reader.h         what those stages keep for one thread
//     space.h          an address space's blocks and mappings
//     run.h            what all of them share
//
// The program keeps this process's standard streams, environment and terminal. A program that
// crashes or is killed is a result, not an error.
#pragma once

#include "base/warnings.h"
#include "base/window.h"
#include "engine/coverage.h"
#include "engine/observer.h"

#include <glib.h>

typedef struct {
    char **argv; // argv[0] is looked up in PATH
    // Without a model, the program only runs under the observers' tools, and nothing is counted.
    const CpuModel *model;
    SimNeeds needs; // events that need more than this are left at 0 and must not be shown
    bool no_inherit;
    WindowOptions window; // at its timeout, the program is sent SIGTERM
    SamplePlan sample;    // within the window
    // At the command `snapshot`, simulation_run() also returns in a fork of this process, with the
    // result so far. That fork must then end, and the command is answered when it has.
    bool takes_snapshots;
    uint64_t instruction_limit; // soon after which all its processes are killed; 0 for none
    bool keep_threads;          // fill SimResult.threads
    const SimObserver *const *observers; // NULL, or a list that ends with NULL
    // Called about five times a second with the instructions simulated so far; or NULL.
    void (*progress)(uint64_t instructions, double elapsed_s);
    void (*progress_ends)(void); // called after the last of those; or NULL
} SimOptions;

static inline bool sim_options_have_window(const SimOptions *options) {
    return options->window.delay_ms || options->window.control;
}

static inline bool sim_options_switch_modes(const SimOptions *options) {
    return sim_options_have_window(options) || options->sample.unit;
}

typedef struct {
    pid_t pid;
    int exit_status; // the program's own, or 128 + signal
    int signal;      // that killed it, or 0
    bool timed_out;  // dying of that SIGTERM counts as exiting with 0
    bool reached_instruction_limit;
    bool is_snapshot; // so the program has not ended
    // These are of the window. Under a sample, each unit's counts are multiplied by its weight.
    SimCounts counts;
    uint64_t syscalls;
    Coverage coverage; // empty unless sim_options_switch_modes()
    uint32_t thread_count, process_count;
    GArray *threads;     // SimThread, in the order they began
    Warnings warnings;   // such as that a child ran natively
    GPtrArray *mappings; // SimMapping, by number
    // Measured on the simulated run, so mostly longer than natively.
    double elapsed_s;
    double outside_s; // part of elapsed_s with every thread in a system call: unseen by the models
    struct BlockTable *blocks; // owns what the observers were shown; NULL without a model
} SimResult;

// Why this build cannot simulate, or NULL if it can.
const char *simulation_unavailable(void);

// Errors are those of base/error.h: a program that is missing or cannot be run, or a failure of the
// recorder or the trace. There are then no counts.
SimResult *simulation_run(const SimOptions *options, GError **error);

void sim_result_free(SimResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SimResult, sim_result_free)
