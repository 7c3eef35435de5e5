// Where revisions are built: git worktrees in a folder of the repository's own, outside the user's
// checkout. One process at a time has it.
//
// Each job that runs beside another needs its own numbered *place*. A job sees its place at the
// path of place 0, so paths in its executables and its environment are the same wherever it runs.
#pragma once

#include "jobs/job.h"

typedef struct Workspace Workspace;

// `checkout` is any folder of the user's; commands run in its counterpart. `parent` is NULL for the
// user's cache folder. `on_wait` is called if another process has to finish first.
Workspace *workspace_open(const char *checkout, const char *parent,
                          void (*on_wait)(const char *folder), GError **error);

// Removes the worktrees.
void workspace_close(Workspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workspace, workspace_close)

const char *workspace_checkout(const Workspace *workspace);
const char *workspace_subfolder(const Workspace *workspace); // of the checkout, in its repository
const char *workspace_folder(const Workspace *workspace);    // files here last between runs
const char *workspace_scratch(const Workspace *workspace);   // and here they do not

// These two replace all that the place held.
bool workspace_check_out(Workspace *workspace, unsigned place, const char *hash, GError **error);
bool workspace_copy(Workspace *workspace, unsigned from, unsigned to, GError **error);

// Sets the job's folders, to text that lasts as long as the workspace.
void workspace_place_job(Workspace *workspace, unsigned place, Job *job);

// The few variables that every job gets, then these: NAME=VALUE, or a NAME to pass on.
char **workspace_environment(const Workspace *workspace, char *const *additions);
