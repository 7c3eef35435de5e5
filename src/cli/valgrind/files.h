// The log and the output files of all processes of a run, under Valgrind's names.
//
// Writing goes on after a failure, since the program does; the first one is kept in `error`.
#pragma once

#include "cli/valgrind/options.h"
#include "collect/valgrind/ledger.h"
#include "format/output.h"

typedef struct {
    const ValgrindOptions *options;
    Output *shared_log;  // NULL where each process has its own
    GHashTable *writers; // path -> when its latest writer began
    GError *error;
} Files;

// Checks the patterns of the names, and opens a log that processes share.
Files *files_new(const ValgrindOptions *options, GError **error);
void files_free(Files *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Files, files_free)

// Whether all has been written so far.
bool files_check(const Files *files, GError **error);

// Replaces the process's output file, whose name gets the suffix. With no text, makes it empty,
// unless a later program has written it.
void files_write(Files *files, const LedgerProcess *process, const char *suffix,
                 const GString *text);

// Logs which program starts. This comes first for each process.
void files_log_start(Files *files, const LedgerProcess *process);

// Logs further lines of the process, each after its id, while it runs.
void files_log_more(Files *files, const LedgerProcess *process, const char *lines);

// For a process that logs nothing between: its last lines, with which its own log is written again.
void files_log_end(Files *files, const LedgerProcess *process, const char *lines);

// Append the lines on some warnings, and on the signal that ended a process, unless that is 0.
void files_describe_warnings(GString *lines, const GPtrArray *warnings, guint count);
void files_describe_signal(GString *lines, int signal);
