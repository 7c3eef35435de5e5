// Asks git. Wherever git fails, the error is ERROR_BAD_INPUT with git's own message.
#pragma once

#include <glib.h>
#include <stdbool.h>

// What `git WORDS...` prints in `folder` (NULL for the current one), without the last newline. The
// words end with NULL.
char *git_output(const char *folder, const char *const *words, GError **error);

// The same for a command that says "none" with the status 1, such as merge-base. That is no error,
// and sets `output` to NULL.
bool git_optional_output(const char *folder, const char *const *words, char **output,
                         GError **error);

typedef enum { GIT_KNOWS_COMMIT, GIT_KNOWS_NO_SUCH_COMMIT, GIT_NO_REPOSITORY } GitKnowledge;

// What git knows of a revision in the current folder. A repository that git refuses or cannot read
// is an error, and so is an ambiguous name.
bool git_look_up(const char *revision, GitKnowledge *knowledge, GError **error);

// Makes `tree` a worktree with every file of the commit, as it was committed. No setting of the
// user's hides or converts files there, and no hook runs.
bool git_add_worktree(const char *folder, const char *tree, const char *hash, GError **error);

// Drops the variables that git gives a hook. With them, git would check out into the user's index,
// and take any folder for the top of the repository.
void git_forget_outer_command(void);
