// What an existing file is, as far as it matters for whether an output may replace it.
#pragma once

#include <stdint.h>

// SQLite's application_id of a history.
enum { HISTORY_APPLICATION_ID = 0x6d736869 }; // "mshi"

typedef enum {
    FILE_UNKNOWN, // also a file that is empty, absent or unreadable
    FILE_RESULTS, // text or JSON that a command of misscope printed
    FILE_PAGE,
    FILE_PROFILE,
    FILE_CALLGRIND,    // or Cachegrind
    FILE_HEAP_PROFILE, // Massif's or DHAT's
    FILE_CPU_MODEL,

    // No output is of these kinds.
    FILE_HISTORY,
    FILE_DATABASE,
    FILE_PERF_DATA,
    FILE_SUITE,
    FILE_SUPPRESSIONS,
    FILE_PROGRAM, // also a library or an object file
    FILE_SCRIPT,
    FILE_SOURCE,
} FileKind;

// Judges by the file's first bytes, and source code by its name.
FileKind file_kind_of(const char *path);

// Such as "a history".
const char *file_kind_name(FileKind kind);
