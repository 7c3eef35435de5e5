// Finds the programs and libraries from outside the workspace that a benchmark is built and run
// with.
//
// Watching a build's system calls would slow it and break some, so this reads what the commands
// say: their words, those of the shell scripts and the Makefile that they use, and the libraries
// that the loader would give each program. It does not find headers, or the files of interpreters'
// packages.
#pragma once

#include "regress/workspace.h"

typedef struct {
    // Sets of commands and absolute paths.
    GHashTable *used; // those that are likely to decide the result
    GHashTable *seen; // those, and any other program or working folder that the run names
} OutsideFiles;

// `view` is that of a slot in which the build has ended. `build` may be NULL.
OutsideFiles outside_files_find(const Workspace *workspace, const SlotView *view, const char *build,
                                const char *run);
void outside_files_clear(OutsideFiles *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OutsideFiles, outside_files_clear)

// The file that a name stands for in a job, as this process must spell it; or NULL if the name is
// a command that the job's PATH does not have. The caller frees it.
char *outside_file_path(const SlotView *view, const char *name);

// Whether a command is a well-known compiler or interpreter, such as "x86_64-linux-gnu-g++-12".
bool outside_file_is_compiler(const char *name);
