// Runs the program in place of Cachegrind or Callgrind, and writes their files and their log.
#pragma once

#include "base/process.h"
#include "cli/valgrind/files.h"

bool profiler_run(ValgrindFiles *files, ProcessEnding *ending, GError **error);
