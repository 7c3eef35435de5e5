// Finds out which files a command writes, wherever they are, by tracing its system calls.
#pragma once

#include "base/process.h"

// Runs the command once, with its children. Returns the absolute paths of the regular files that it
// created, changed or moved into place and that still exist, in order. It waits for any child of
// this process, so there must be no other.
GStrv write_trace_run(char **argv, ProcessEnding *ending, GError **error);
