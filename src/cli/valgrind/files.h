// The log and the output files of all processes of a run, under Valgrind's names.
//
// Writing goes on after a failure, since the program does; the first one is kept in `error`.
#pragma once

#include "base/warnings.h"
#include "cli/valgrind/options.h"
#include "collect/common/program_info.h"
#include "format/output.h"

typedef struct {
    const ValgrindOptions *options;
    Output *shared_log;  // NULL where each process has its own
    GHashTable *writers; // path -> when its latest writer began
    ProgramInfo first;   // which goes by the pid of misscope-valgrind
    GError *error;
} ValgrindFiles;

// Checks the patterns of the names, and opens a log that processes share.
ValgrindFiles *files_new(const ValgrindOptions *options, GError **error);
void files_free(ValgrindFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ValgrindFiles, files_free)

// Whether all has been written so far.
bool files_check(const ValgrindFiles *files, GError **error);

// Replaces the process's output file, whose name gets the suffix. With no text, makes it empty,
// unless a later program has written it.
void files_write(ValgrindFiles *files, const ProgramInfo *process, const char *suffix,
                 const GString *text);

// Logs which program starts. This comes first for each process.
void files_log_start(ValgrindFiles *files, const ProgramInfo *process);

// The same for the first program, before it runs. Fails if the log cannot be written.
bool files_log_first_start(ValgrindFiles *files, GError **error);

// Logs further lines of the process, each after its id, while it runs.
void files_log_more(ValgrindFiles *files, const ProgramInfo *process, const char *lines);

// Logs the last lines of a process that has logged nothing since its start. A log of its own is
// written again as a whole.
void files_log_end(ValgrindFiles *files, const ProgramInfo *process, const char *lines);

// Append the lines on some warnings, and on the signal that ended a process, unless that is 0.
void files_describe_warnings(GString *lines, const Warnings *warnings, guint count);
void files_describe_signal(GString *lines, int signal);
