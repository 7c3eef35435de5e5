// The log and the output files of all processes of a run, under Valgrind's names.
//
// Writing goes on after a failure, since the program does; the first one is kept in `error`.
#pragma once

#include "base/warnings.h"
#include "cli/valgrind/options.h"
#include "collect/common/program_info.h"
#include "format/output.h"

// The text or the XML.
typedef struct {
    const char *pattern;
    Output *shared; // NULL where each process has its own
} ValgrindLog;

typedef struct {
    const ValgrindOptions *options;
    ValgrindLog log, xml;
    GHashTable *unfinished; // pid -> the start of a line that the program has printed
    GHashTable *writers;    // path -> when its latest writer began
    ProgramInfo first;      // which goes by the pid of misscope-valgrind
    int64_t begun_us;
    GError *error;
} ValgrindFiles;

// Checks the patterns of the names, and opens the logs that processes share.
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

// The same with another mark than = around the id, or with 0 for lines that have no id.
void files_log_marked(ValgrindFiles *files, const ProgramInfo *process, char mark,
                      const char *lines);

// Logs what the program has printed. A line without an end waits for the rest, or for other lines.
void files_log_printed(ValgrindFiles *files, const ProgramInfo *process, const char *text);

// Adds to the XML. With `is_start`, a file of the process's own begins anew.
void files_write_xml(ValgrindFiles *files, const ProgramInfo *process, const GString *text,
                     bool is_start);

// How long the run has taken, as DD:HH:MM:SS.mmm. The caller frees it.
char *files_elapsed(const ValgrindFiles *files);

// The first lines of a log.
void files_describe_start(GString *lines, const ValgrindOptions *options,
                          const ProgramInfo *process);

// NAME=VALUE for each variable in the name of the XML's file.
GStrv files_xml_bindings(const ValgrindFiles *files, const ProgramInfo *process);

// Append the lines on some warnings, and on the signal that ended a process, unless that is 0.
void files_describe_warnings(GString *lines, const Warnings *warnings, guint count);
void files_describe_signal(GString *lines, int signal);
