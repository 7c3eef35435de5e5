// Finds out which files a command writes and reads, wherever they are, by tracing its system calls.
#pragma once

#include "base/process.h"

// Runs the command once, with its children. Returns the absolute paths of the regular files that it
// created, changed or moved into place and that still exist, in order. It waits for any child of
// this process, so there must be no other.
//
// With a result, `read_files` gets the absolute paths of the files and folders that it executed or
// opened for reading, but for those that it had first opened for writing.
GStrv write_trace_run(char **argv, GStrv *read_files, ProcessEnding *ending, GError **error);
