// Runs a program under the recorder, and the models over its trace.
//
// The program keeps this process's standard streams, environment and terminal. A program that
// crashes or is killed is a result, not an error.
#pragma once

#include "engine/observer.h"
#include "recorder/tools/heap/protocol.h"

#include <glib.h>

typedef struct {
    char **argv; // argv[0] is looked up in PATH
    const CpuModel *model;
    SimNeeds needs; // events that need more than this are left at 0 and must not be shown
    bool deterministic;
    bool no_inherit;
    int timeout_ms;              // after which the program is sent SIGTERM; 0 for none
    const HeapSettings *heap;    // NULL, or the heap is checked and nothing is counted
    ValgrindSettings valgrind;   // with a tool, the observer gets MARK_VALGRIND
    bool keep_threads;           // fill SimResult.threads
    const SimObserver *observer; // or NULL
    // Called about five times a second with the instructions simulated so far; or NULL.
    void (*progress)(uint64_t instructions, double elapsed_s);
} SimOptions;

typedef struct {
    pid_t pid;
    int exit_status; // the program's own, or 128 + signal
    int signal;      // that killed it, or 0
    bool timed_out;  // dying of that SIGTERM counts as exiting with 0
    SimCounts counts;
    uint64_t syscalls;
    uint32_t thread_count, process_count;
    GArray *threads;     // SimThread, in the order they began
    GPtrArray *warnings; // sentences for the user, such as a child that ran natively
    bool incomplete;     // some of the program was not counted, and a warning says what
    GPtrArray *mappings; // SimMapping, by number
    // Measured on the simulated run, so mostly longer than natively.
    double elapsed_s;
    double outside_s; // part of elapsed_s with every thread in a system call: unseen by the models
    struct BlockTable *blocks; // owns what the observer was shown
} SimResult;

// Why this build cannot simulate, or NULL if it can.
const char *simulation_unavailable(void);

// Errors are those of base/error.h: a program that is missing or cannot be run, or a failure of the
// recorder or the trace. There are then no counts.
SimResult *simulation_run(const SimOptions *options, GError **error);

void sim_result_free(SimResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SimResult, sim_result_free)
