// Starts the recorder on the program, and watches it from the calling thread until it ends.
//
// Meanwhile this process represents the program to the shell: signals that are sent to it are
// passed on, and when the program stops, so does this process.
#pragma once

#include "engine/run.h"

typedef struct LaunchedProgram LaunchedProgram;

LaunchedProgram *launch_start(SimRun *run, GError **error);

// Returns when the first process has ended and all of the trace has been simulated, with the
// process's status in the run's result. Frees the launch and the run's scheduler.
void launch_watch(LaunchedProgram *launch, SimRun *run);
