// Where revisions are built: git worktrees in a folder of the repository's own, outside the user's
// checkout. One process at a time has it.
//
// Each job that runs beside another needs a numbered *slot*, with its own tree and temporary
// folder. A path that gets into an executable or the environment can change counts. So every slot
// is mounted at the path of slot 0 for its own jobs.
#pragma once

#include <glib.h>
#include <stdbool.h>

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

// The part of a path that follows the worktree of any slot, which is a path in the repository. A
// path outside the worktrees is returned whole.
const char *workspace_path_in_tree(const char *path);

// These two replace all that the slot held.
bool workspace_check_out(Workspace *workspace, unsigned slot, const char *hash, GError **error);
bool workspace_copy(Workspace *workspace, unsigned from, unsigned to, GError **error);

// These two move all that a slot holds to a numbered shelf, where no job sees it, and back. Each
// replaces what was at its target.
bool workspace_shelve(Workspace *workspace, unsigned slot, int shelf, GError **error);
bool workspace_unshelve(Workspace *workspace, int shelf, unsigned slot, GError **error);
void workspace_clear_shelf(Workspace *workspace, int shelf);

// How a job sees its slot. See Job for what the fields mean.
typedef struct {
    char *working_folder;
    char *mounted_folder, *mount_point; // NULL if the job sees the slot's own path
    char **environment;
} SlotView;

// The environment has the few variables that every job gets, and then the `additions`: NAME=VALUE,
// or a NAME to pass on.
SlotView workspace_slot_view(const Workspace *workspace, unsigned slot, char *const *additions);
void slot_view_clear(SlotView *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SlotView, slot_view_clear)

// For a system that allows no mounts: from now on, jobs see their slots' own paths. Those are
// equally long, which keeps most counts the same.
void workspace_stop_mounting(Workspace *workspace);
