#include "regress/workspace.h"

#include "base/error.h"
#include "base/folder.h"
#include "history/git.h"
#include "jobs/pool.h"
#include "regress/worktree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { KEY_DIGITS = 12 }; // of the digest of the repository's path, which names its workspace
#define SHELF_PREFIX "shelf-"

//     FOLDER/lock
//     FOLDER/run/             the scratch folder
//     FOLDER/run/NNN/tree     a slot's worktree
//     FOLDER/run/NNN/tmp      and its TMPDIR
//     FOLDER/run/shelf-N/     those two, while the slot serves another revision
//
// A slot's own folder stays while jobs run, because removing it would undo their mounts.
struct Workspace {
    char *checkout, *subfolder, *folder, *scratch;
    int lock;
    bool can_mount; // until a job finds otherwise
};

// `name` may be NULL, for the slot's own folder.
static char *slot_path(const Workspace *workspace, unsigned slot, const char *name) {
    G_STATIC_ASSERT(JOB_POOL_MAX_PARALLEL <= 1000); // so that three digits number every slot
    g_autofree char *folder = g_strdup_printf("%s/%03u", workspace->scratch, slot);
    return g_build_filename(folder, name, NULL);
}

// Git must forget the worktree, and its complaint about one that it never knew does not matter.
static bool remove_tree(const Workspace *workspace, const char *tree, GError **error) {
    if (!folder_remove(tree, error)) return false;
    const char *words[] = {"worktree", "remove", "--force", "--force", tree, NULL};
    g_free(git_output(workspace->checkout, words, NULL));
    return true;
}

// This also removes the slots and shelves that a killed run left.
static bool remove_slots(const Workspace *workspace, GError **error) {
    g_autoptr(GDir) slots = g_dir_open(workspace->scratch, 0, NULL);
    for (const char *name; slots && (name = g_dir_read_name(slots));) {
        if (!g_ascii_isdigit(*name) && !g_str_has_prefix(name, SHELF_PREFIX)) continue;
        g_autofree char *tree = g_build_filename(workspace->scratch, name, "tree", NULL);
        if (!remove_tree(workspace, tree, error)) return false;
    }
    return folder_remove(workspace->scratch, error);
}

static bool find_folder(Workspace *workspace, const char *parent, GError **error) {
    const char *words[] = {"rev-parse", "--path-format=absolute", "--git-common-dir", NULL};
    g_autofree char *repository = git_output(workspace->checkout, words, error);
    if (!repository) return false;
    workspace->subfolder = git_output(workspace->checkout,
                                      (const char *[]){"rev-parse", "--show-prefix", NULL}, error);
    if (!workspace->subfolder) return false;
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, repository, -1);
    key[KEY_DIGITS] = '\0';
    g_autofree char *folder =
        g_build_filename(parent ? parent : g_get_user_cache_dir(), "misscope", key, NULL);
    if (g_mkdir_with_parents(folder, 0700) != 0 || !(workspace->folder = realpath(folder, NULL)))
        return error_set(error, ERROR_BAD_INPUT,
                         "cannot make the folder %s to build in: %s; name another with --work-dir",
                         folder, g_strerror(errno));
    workspace->scratch = g_build_filename(workspace->folder, "run", NULL);
    return true;
}

static bool take_lock(Workspace *workspace, void (*on_wait)(const char *), GError **error) {
    g_autofree char *path = g_build_filename(workspace->folder, "lock", NULL);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool is_ours = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0;
    if (!is_ours && errno == EWOULDBLOCK) {
        on_wait(workspace->folder);
        is_ours = flock(lock, LOCK_EX) == 0;
    }
    if (is_ours) {
        workspace->lock = lock;
        return true;
    }
    error_set(error, ERROR_FAILED, "cannot lock %s: %s; name another folder with --work-dir", path,
              g_strerror(errno));
    if (lock >= 0) close(lock);
    return false;
}

Workspace *workspace_open(const char *checkout, const char *parent,
                          void (*on_wait)(const char *folder), GError **error) {
    g_autoptr(Workspace) workspace = g_new0(Workspace, 1);
    workspace->lock = -1;
    workspace->can_mount = true;
    workspace->checkout = g_canonicalize_filename(checkout, NULL);
    if (!find_folder(workspace, parent, error) || !take_lock(workspace, on_wait, error) ||
        !remove_slots(workspace, error))
        return NULL;
    g_autofree char *mount_point = slot_path(workspace, 0, NULL);
    return folder_make(mount_point, error) ? g_steal_pointer(&workspace) : NULL;
}

void workspace_close(Workspace *workspace) {
    if (workspace->lock >= 0) {
        remove_slots(workspace, NULL);
        close(workspace->lock);
    }
    g_free(workspace->checkout);
    g_free(workspace->subfolder);
    g_free(workspace->folder);
    g_free(workspace->scratch);
    g_free(workspace);
}

const char *workspace_checkout(const Workspace *workspace) {
    return workspace->checkout;
}

const char *workspace_subfolder(const Workspace *workspace) {
    return workspace->subfolder;
}

const char *workspace_folder(const Workspace *workspace) {
    return workspace->folder;
}

const char *workspace_scratch(const Workspace *workspace) {
    return workspace->scratch;
}

const char *workspace_path_in_tree(const char *path) {
    static const char before_slot[] = "/run/", after_slot[] = "/tree/";
    for (const char *at = path; (at = strstr(at, before_slot)); at++) {
        const char *slot = at + strlen(before_slot), *end = slot + strspn(slot, "0123456789");
        if (end > slot && g_str_has_prefix(end, after_slot)) return end + strlen(after_slot);
    }
    return path;
}

// Returns the path of its tree, which is now absent.
static char *empty_slot(Workspace *workspace, unsigned slot, GError **error) {
    g_autofree char *tree = slot_path(workspace, slot, "tree");
    g_autofree char *temporary = slot_path(workspace, slot, "tmp");
    bool is_empty = folder_remove(tree, error) && folder_remove(temporary, error) &&
                    folder_make(temporary, error);
    return is_empty ? g_steal_pointer(&tree) : NULL;
}

bool workspace_check_out(Workspace *workspace, unsigned slot, const char *hash, GError **error) {
    g_autofree char *tree = empty_slot(workspace, slot, error);
    if (!tree) return false;
    g_autoptr(GError) cause = NULL;
    return worktree_add(workspace->checkout, tree, hash, &cause) ||
           error_set(error, ERROR_FAILED, "cannot check out %s in %s: %s", hash, tree,
                     cause->message);
}

bool workspace_copy(Workspace *workspace, unsigned from, unsigned to, GError **error) {
    g_autofree char *source = slot_path(workspace, from, "tree");
    g_autofree char *target = empty_slot(workspace, to, error), *complaint = NULL;
    char *words[] = {"cp", "-a", "--reflink=auto", source, target, NULL};
    int status;
    return target &&
           g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &complaint,
                        &status, error) &&
           (status == 0 ||
            error_set(error, ERROR_FAILED, "cannot copy the build for another job: %s",
                      g_strchomp(complaint)));
}

static bool move_folder(const char *from, const char *to, GError **error) {
    return folder_remove(to, error) &&
           (rename(from, to) == 0 || error_set(error, ERROR_FAILED, "cannot move %s to %s: %s",
                                               from, to, g_strerror(errno)));
}

static char *shelf_path(const Workspace *workspace, int shelf, const char *name) {
    return g_strdup_printf("%s/" SHELF_PREFIX "%d/%s", workspace->scratch, shelf, name);
}

static const char *const slot_contents[] = {"tree", "tmp"};

bool workspace_shelve(Workspace *workspace, unsigned slot, int shelf, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(slot_contents); i++) {
        g_autofree char *from = slot_path(workspace, slot, slot_contents[i]);
        g_autofree char *to = shelf_path(workspace, shelf, slot_contents[i]);
        // A command may have removed its own TMPDIR, and the shelf may be new.
        if (!folder_make(from, error) || !folder_make(to, error) || !move_folder(from, to, error))
            return false;
    }
    g_autofree char *tree = shelf_path(workspace, shelf, "tree");
    worktree_note_move(tree);
    return true;
}

bool workspace_unshelve(Workspace *workspace, int shelf, unsigned slot, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(slot_contents); i++) {
        g_autofree char *from = shelf_path(workspace, shelf, slot_contents[i]);
        g_autofree char *to = slot_path(workspace, slot, slot_contents[i]);
        if (!move_folder(from, to, error)) return false;
    }
    return true;
}

void workspace_clear_shelf(Workspace *workspace, int shelf) {
    g_autofree char *tree = shelf_path(workspace, shelf, "tree");
    remove_tree(workspace, tree, NULL);
}

static char **pass_on(char **environment, const char *name) {
    return g_getenv(name) ? g_environ_setenv(environment, name, g_getenv(name), true) : environment;
}

static char **make_environment(const Workspace *workspace, const char *working_folder,
                               const char *temporary, char *const *additions) {
    // The date is what compilers put for __DATE__ and __TIME__.
    char **all =
        g_strdupv((char *[]){"LC_ALL=C.UTF-8", "TZ=UTC0", "SOURCE_DATE_EPOCH=1700000000", NULL});
    all = pass_on(pass_on(all, "PATH"), "HOME");
    all = g_environ_setenv(all, "PWD", working_folder, true);
    all = g_environ_setenv(all, "TMPDIR", temporary, true);
    all = g_environ_setenv(all, "MISSCOPE_CHECKOUT", workspace->checkout, true);
    for (char *const *addition = additions; *addition; addition++) {
        g_auto(GStrv) parts = g_strsplit(*addition, "=", 2);
        all = parts[1] ? g_environ_setenv(all, parts[0], parts[1], true) : pass_on(all, parts[0]);
    }
    return all;
}

SlotView workspace_slot_view(const Workspace *workspace, unsigned slot, char *const *additions) {
    unsigned seen_slot = workspace->can_mount ? 0 : slot;
    g_autofree char *tree = slot_path(workspace, seen_slot, "tree");
    g_autofree char *temporary = slot_path(workspace, seen_slot, "tmp");
    SlotView view = {.working_folder = g_canonicalize_filename(workspace->subfolder, tree)};
    view.environment = make_environment(workspace, view.working_folder, temporary, additions);
    if (seen_slot == slot) return view;
    view.mounted_folder = slot_path(workspace, slot, NULL);
    view.mount_point = slot_path(workspace, seen_slot, NULL);
    return view;
}

void slot_view_clear(SlotView *view) {
    g_free(view->working_folder);
    g_free(view->mounted_folder);
    g_free(view->mount_point);
    g_strfreev(view->environment);
}

void workspace_stop_mounting(Workspace *workspace) {
    workspace->can_mount = false;
}
