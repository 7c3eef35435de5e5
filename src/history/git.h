// Asks git. Wherever git fails, the error is ERROR_BAD_INPUT with git's own message.
#pragma once

#include "format/results/result.h"

// What `git WORDS...` prints in `folder` (NULL for the current one), without the last newline. The
// words end with NULL.
char *git_output(const char *folder, const char *const *words, GError **error);

// The same with these variables added to the environment, each as NAME=VALUE. They end with NULL.
char *git_output_with(const char *folder, const char *const *variables, const char *const *words,
                      GError **error);

// As git_output(), for a command that says "none" with the status 1, such as merge-base. That is no
// error, and sets `output` to NULL.
bool git_optional_output(const char *folder, const char *const *words, char **output,
                         GError **error);

typedef enum { GIT_KNOWS_COMMIT, GIT_KNOWS_NO_SUCH_COMMIT, GIT_NO_REPOSITORY } GitKnowledge;

// What git knows of a revision in the current folder. A repository that git refuses or cannot read
// is an error, and so is an ambiguous name.
bool git_look_up(const char *revision, GitKnowledge *knowledge, GError **error);

// Describes a revision of the repository that `folder` is in. The text goes into `texts`. In a
// shallow clone, the depth is 0.
bool git_describe_commit(const char *folder, const char *revision, GStringChunk *texts,
                         Commit *commit, GError **error);

// The commits that `git rev-list LIMIT RANGE` gives, oldest first, as Commit with a depth of 0.
GArray *git_list_commits(const char *folder, const char *limit, const char *range,
                         GStringChunk *texts, GError **error);

bool git_check_shallow(const char *folder, bool *is_shallow, GError **error);

// The end of a message about history that a shallow clone lacks.
#define GIT_SHALLOW_REMEDY                                                                         \
    "run 'git fetch --unshallow', or in GitHub Actions give actions/checkout 'fetch-depth: 0'"

// Drops the variables that git gives a hook. With them, git would check out into the user's index,
// and take any folder for the top of the repository.
void git_forget_outer_command(void);
