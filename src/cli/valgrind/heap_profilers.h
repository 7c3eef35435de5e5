// Stands in for Massif and DHAT.
#pragma once

#include "base/process.h"
#include "cli/valgrind/files.h"

bool heap_profiler_run(ValgrindFiles *files, ProcessEnding *ending, GError **error);
