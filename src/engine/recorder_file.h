// The recorder's executable, as a descriptor that processes take with them into a sandbox.
#pragma once

#include <glib.h>

typedef struct RecorderFile RecorderFile;

// Finds the file of this name beside the running program.
RecorderFile *recorder_file_open(const char *name, GError **error);
void recorder_file_free(RecorderFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecorderFile, recorder_file_free)

const char *recorder_file_path(const RecorderFile *file);
// The number never changes. It is -1 if the file cannot be read.
int recorder_file_fd(const RecorderFile *file);

// Makes the descriptor refer to a copy in memory, which any user may run and nobody can change. It
// stays the file itself on a system that forbids running such copies. Any thread may call this.
void recorder_file_seal(RecorderFile *file);
