// Runs the program in place of Memcheck or --tool=none, and logs each process's findings as they
// come. A process waits until its last lines are written, and exits with the status that its errors
// call for, so its parent sees both as under Memcheck.
#pragma once

#include "base/process.h"
#include "cli/valgrind/files.h"

bool memcheck_run(ValgrindFiles *files, ProcessEnding *ending, GError **error);
