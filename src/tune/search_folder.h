// The files of one search, within the setup's folder:
//
//     search-DIGEST/journal   stays after an interruption, for the same search to resume
//     search-DIGEST/builds/   a folder for each candidate, and the jobs' files
#pragma once

#include "tune/journal.h"
#include "tune/setup.h"

typedef struct {
    const char *parent;
    char *path, *builds;
    Journal *journal;
} SearchFolder;

// Fails if the same search is running already.
SearchFolder *search_folder_open(const TuneSetup *setup, GError **error);

// Removes the builds, and also the journal unless there is something to resume.
void search_folder_close(SearchFolder *folder, bool is_finished);
