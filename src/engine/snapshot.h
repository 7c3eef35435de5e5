// Gives the result of a run so far, while the run goes on.
//
// The host forks. In the copy, the run ends as if the program had: the rings are read up to where
// they are, the observers see every thread end, and simulation_run() returns. So no observer needs
// to know how to copy its state. The host itself waits only until the copy has read the rings.
#pragma once

#include "engine/run.h"

// Returns as fork() does. The caller is the thread that watches the program. In the copy, every
// thread's stages have finished.
pid_t snapshot_fork(SimRun *run);
