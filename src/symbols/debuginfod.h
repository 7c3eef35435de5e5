// Downloads files by their build ids from the servers in DEBUGINFOD_URLS, as gdb does. Without that
// variable nothing is downloaded, and libdebuginfod is not even loaded. The library keeps the files
// in its cache. Safe to call from several threads.
#pragma once

#include "base/warnings.h"

typedef enum { DEBUGINFOD_DEBUG_FILE, DEBUGINFOD_EXECUTABLE } DebuginfodKind;

// The path of the downloaded file, which the caller frees; or NULL. `owner` is the binary that it
// is for. Unless the servers just do not have the file, a failure adds a warning.
char *debuginfod_fetch(DebuginfodKind kind, const char *build_id, const char *owner,
                       Warnings *warnings);
