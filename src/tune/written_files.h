// The files that the base's program writes, which every candidate must write alike.
//
// A file within the candidate's own folder, such as {out}.png, is another one for each candidate.
// Any other is shared, so only one run can go on at a time, and what one run has left there must
// not pass for the next one's work.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct WrittenFiles WrittenFiles;

// `paths` are those that a run of the base in `folder` has just written, and what they hold now is
// the reference. Lines that `ignored` (or NULL) matches may differ. It must outlive the result.
WrittenFiles *written_files_new(char *const *paths, const char *folder, const GRegex *ignored);
void written_files_free(WrittenFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WrittenFiles, written_files_free)

guint written_files_count(const WrittenFiles *files);
bool written_files_are_shared(const WrittenFiles *files);

// Changes whenever the reference does. The caller frees it.
char *written_files_digest(const WrittenFiles *files);

// After a job of `runs` runs in `folder`: the name of a file that it left unwritten or different,
// or NULL.
const char *written_files_find_difference(const WrittenFiles *files, const char *folder,
                                          unsigned runs);

// After another such job of the base: learns which files are appended to or numbered, stops
// comparing the files that are not the same every time, and adds their names to `dropped`.
void written_files_drop_unsteady(WrittenFiles *files, const char *folder, unsigned runs,
                                 GPtrArray *dropped);

// Call it after every run, once that has been judged.
void written_files_prepare_for_next_run(WrittenFiles *files, const char *folder);
