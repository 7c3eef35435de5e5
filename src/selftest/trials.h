// The selftest's trials: a loop, the memory it runs on, and the counts that it must give.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// For each iteration, in user mode.
typedef struct {
    const char *event; // NULL after the last
    double expected;
    double least, most; // what a sound hardware counter may say
    bool random;        // not even a simulation can be exact
} Expectation;

typedef enum {
    MEMORY_NONE,
    MEMORY_LINES,       // a slot is 64 bytes, and has been walked before
    MEMORY_FLUSHED,     // a slot is a page, whose line is in no cache
    MEMORY_ZERO_PAGES,  // a slot is a page; all share one line of memory
    MEMORY_FRESH_PAGES, // a slot is a page that has never been touched
} TrialMemory;

typedef struct {
    const char *name, *description;
    void (*loop)(uint64_t iterations); // or NULL, to walk the memory
    uint64_t iterations;
    uint64_t native_iterations; // if a native run needs more; else 0
    TrialMemory memory;
    uint64_t slots;
    Expectation expectations[5];
} SelftestTrial;

// Ending with a NULL name.
extern const SelftestTrial selftest_trials[];

// A count is taken twice: around 1 iteration, and around that and the trial's iterations. The
// difference is free of the cost of starting and stopping.
typedef struct {
    const SelftestTrial *trial;
    uint8_t *memory;
    uint64_t slot_bits;
} TrialRun;

bool trial_run_open(TrialRun *run, const SelftestTrial *trial, GError **error);
void trial_run_close(TrialRun *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TrialRun, trial_run_close)

// Brings the memory into its state; call it before each trial_run_loop().
void trial_run_prepare(const TrialRun *run);
void trial_run_loop(const TrialRun *run, uint64_t iterations);
