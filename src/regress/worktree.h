// Checks a commit out beside the user's own checkout.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Makes `tree` a git worktree of the repository in `folder`, with every file of the commit as it
// was committed. No setting of the user's hides or converts files there, and no hook runs.
bool worktree_add(const char *folder, const char *tree, const char *hash, GError **error);

// Tells git that a worktree has been moved to `tree`, so that a new one at its old path does not
// take over its HEAD and its index. A folder that is no worktree is left alone.
void worktree_note_move(const char *tree);
