// Where a command's results go. Opening finds out at once whether they can be written, before any
// long work. A regular file is then replaced whole or not at all (base/atomic_file.h); a device, a
// pipe or an open descriptor (/dev/stdout) is written as it is. Programs that are started inherit
// nothing new.
//
// One rule holds for every output: it never replaces an input of the command, nor a file that is
// known to be of another kind.
#pragma once

#include "format/file_kind.h"

#include <glib.h>
#include <stdbool.h>

typedef struct Output Output;

// The lists end with NULL, and any of them may be NULL.
typedef struct {
    FileKind kind;             // of what will be written
    const char *const *inputs; // the files that misscope itself reads
    char *const *command;      // that is run: its program, and the files that its arguments name
    enum {
        OUTPUT_REPLACE,
        OUTPUT_APPEND,
        OUTPUT_LOG, // emptied at once, and then appended to
    } mode;
} OutputPlan;

Output *output_open(const char *path, const OutputPlan *plan, GError **error);
Output *output_open_descriptor(int descriptor, GError **error);

// Only the checks of output_open(), for a regular file that something else will replace.
bool output_check(const char *path, const OutputPlan *plan, GError **error);

// The descriptor that is written, or -1 for a file that will be replaced.
int output_descriptor(const Output *output);

// Whether messages go to the same place.
bool output_shares_standard_error(const Output *output);

// Says that the results hold text from this file, so that they are kept as private as it is.
void output_add_source(Output *output, const char *path);

// Writes all of the results. Call it once, unless there is a descriptor.
bool output_write(Output *output, const char *bytes, size_t size_bytes, GError **error);

void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)
