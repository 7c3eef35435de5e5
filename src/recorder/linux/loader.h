// Loads a program as the kernel would, and leaves the thread at its first instruction.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/linux/program.h"

// Ends the run with a message if the program cannot be loaded.
void load_program(Thread *thread, const ProgramLaunch *launch);
