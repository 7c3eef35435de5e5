// One run of a Go test binary: collects what its output says, in order, and works out at the end
// which benchmarks passed and which failed. go_output.h reads the lines.
#pragma once

#include "format/results/reading.h"

// The go command's name for files that it was given one by one. Their results have no package.
#define GO_LOOSE_FILES "command-line-arguments"

// The lines "key: value", which describe the run. All are "" if they were not given.
typedef struct {
    const char *package, *system, *architecture, *cpu;
} GoLabels;

typedef struct {
    const char *name;
    const char *unit; // NULL for a failure
    double value;
    const char *message; // of a failure; or NULL
} GoOutcome;

// Its texts are not its own.
typedef struct {
    GoLabels labels;
    GString *other_labels; // "key=value, ...", which tell it from another run in the same file
    GArray *outcomes;      // GoOutcome
    bool has_results;

    // The benchmark that has begun and not ended, or NULL; and the last one that ended without
    // finishing an iteration, if nothing has begun since.
    const char *running, *cut_short;
    const char *crash;         // the first line of a panic, a signal or an exit; or NULL
    const char *crashed;       // the benchmark that ran at that time; or NULL
    const char *in_stack;      // the benchmark whose function is in the panic's stack; or NULL
    const char *failed_test;   // the first one; or NULL
    const char *named_package; // by the go command's last line; or NULL
    bool has_stack;            // the crash has printed one, so the process is no longer running
    bool has_passed, has_failed, has_build_failed;
} GoRun;

void go_run_init(GoRun *run);
void go_run_clear(GoRun *run);

// Adds the run's results to the file, and makes it a new run on the same machine. `directions` maps
// a unit to "higher" or "lower".
bool go_run_finish(GoRun *run, ResultReading *reading, GHashTable *directions, GError **error);
