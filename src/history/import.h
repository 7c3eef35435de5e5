// Puts other tools' result files into the history, at the commits that they belong to.
#pragma once

#include "format/results/file.h"

typedef struct {
    ResultHints hints;
    const char *revision; // for files other than CSV, which names its commits; or NULL
    int64_t date_s;       // of a revision that git does not know; or 0
    const char *machine;  // in place of the files' own; or NULL
} ImportOptions;

typedef struct {
    GPtrArray *files;    // ResultFile, one for each path; every result now has its commit
    GPtrArray *warnings; // sentences about the import as a whole
    size_t result_count, added_count;
} Import;

// Reads all of the files, and only then opens or creates the history and stores them together.
bool history_import(const char *history_path, char *const *paths, const ImportOptions *options,
                    Import *import, GError **error);

void import_clear(Import *import);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Import, import_clear)
