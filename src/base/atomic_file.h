// Replaces a regular file whole or not at all, through a temporary file beside it.
//
//     g_autoptr(AtomicFile) file = atomic_file_begin(path, sources, error);
//     ... write to atomic_file_descriptor(file) ...
//     atomic_file_commit(file, error);
//
// A symbolic link stays, and its target is replaced. The temporary file is removed after an error,
// and also if a signal such as Ctrl-C ends misscope meanwhile. Messages name `path` as the user
// gave it. One AtomicFile exists at a time; another thread waits for its turn.
//
// A file that is replaced keeps its owner, mode and access list. A new one gets the usual mode,
// less whoever may not read one of its `sources` (privacy.h). So does a replaced one that still has
// the usual mode, since nobody chose to share it. With PRIVACY_OWNER_ONLY it is always the writer's
// alone.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct AtomicFile AtomicFile;

// `sources` are the paths of the files whose contents will be copied into it, or NULL.
AtomicFile *atomic_file_begin(const char *path, const GPtrArray *sources, GError **error);

int atomic_file_descriptor(const AtomicFile *file);
const char *atomic_file_temporary_path(const AtomicFile *file); // for a library that opens it

// Makes the commit keep the file that it replaces, under this suffix.
void atomic_file_keep_previous(AtomicFile *file, const char *suffix);

bool atomic_file_commit(AtomicFile *file, GError **error);

// Sets the error for a write that failed for this reason, and returns false.
bool atomic_file_fail(const AtomicFile *file, const char *reason, GError **error);

void atomic_file_free(AtomicFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AtomicFile, atomic_file_free)

// The file that writing to `path` replaces or creates: where its symbolic links lead.
char *atomic_file_target(const char *path);
