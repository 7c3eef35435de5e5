#include "regress/workspace.h"

#include "base/error.h"
#include "base/folder.h"
#include "history/git.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { KEY_DIGITS = 12 };

// FOLDER/lock, FOLDER/run/NNN/tree and FOLDER/run/NNN/tmp. A place's own folder stays while jobs
// run, because removing it would undo their mounts.
struct Workspace {
    char *checkout, *subfolder, *folder, *scratch;
    const char *first_place, *job_folder;
    int lock;
    GStringChunk *texts;
};

// All are equally long, which keeps most counts the same even where a job must see its own.
static const char *place_path(Workspace *workspace, unsigned place) {
    g_autofree char *path = g_strdup_printf("%s/%03u", workspace->scratch, place);
    return g_string_chunk_insert_const(workspace->texts, path);
}

// Also those that a killed run left. Git is told even where it knows none, and then only complains.
static bool remove_places(const Workspace *workspace, GError **error) {
    g_autoptr(GDir) places = g_dir_open(workspace->scratch, 0, NULL);
    for (const char *name; places && (name = g_dir_read_name(places));) {
        if (!g_ascii_isdigit(*name)) continue;
        g_autofree char *tree = g_build_filename(workspace->scratch, name, "tree", NULL);
        if (!folder_remove(tree, error)) return false;
        const char *words[] = {"worktree", "remove", "--force", "--force", tree, NULL};
        g_free(git_output(workspace->checkout, words, NULL));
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
    workspace->texts = g_string_chunk_new(1024);
    workspace->checkout = g_canonicalize_filename(checkout, NULL);
    if (!find_folder(workspace, parent, error) || !take_lock(workspace, on_wait, error) ||
        !remove_places(workspace, error))
        return NULL;
    workspace->first_place = place_path(workspace, 0);
    g_autofree char *relative = g_build_filename("tree", workspace->subfolder, NULL);
    g_autofree char *job_folder = g_canonicalize_filename(relative, workspace->first_place);
    workspace->job_folder = g_string_chunk_insert(workspace->texts, job_folder);
    return folder_make(workspace->first_place, error) ? g_steal_pointer(&workspace) : NULL;
}

void workspace_close(Workspace *workspace) {
    if (workspace->lock >= 0) {
        remove_places(workspace, NULL);
        close(workspace->lock);
    }
    g_string_chunk_free(workspace->texts);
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

// Returns the path of its tree, which is now absent.
static char *empty_place(Workspace *workspace, unsigned place, GError **error) {
    g_autofree char *tree = g_build_filename(place_path(workspace, place), "tree", NULL);
    g_autofree char *temporary = g_build_filename(place_path(workspace, place), "tmp", NULL);
    bool is_empty = folder_remove(tree, error) && folder_remove(temporary, error) &&
                    folder_make(temporary, error);
    return is_empty ? g_steal_pointer(&tree) : NULL;
}

bool workspace_check_out(Workspace *workspace, unsigned place, const char *hash, GError **error) {
    g_autofree char *tree = empty_place(workspace, place, error);
    if (!tree) return false;
    g_autoptr(GError) cause = NULL;
    return git_add_worktree(workspace->checkout, tree, hash, &cause) ||
           error_set(error, ERROR_FAILED, "cannot check out %s in %s: %s", hash, tree,
                     cause->message);
}

bool workspace_copy(Workspace *workspace, unsigned from, unsigned to, GError **error) {
    g_autofree char *source = g_build_filename(place_path(workspace, from), "tree", NULL);
    g_autofree char *target = empty_place(workspace, to, error), *complaint = NULL;
    char *words[] = {"cp", "-a", "--reflink=auto", source, target, NULL};
    int status;
    return target &&
           g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &complaint,
                        &status, error) &&
           (status == 0 ||
            error_set(error, ERROR_FAILED, "cannot copy the build for another job: %s",
                      g_strchomp(complaint)));
}

void workspace_place_job(Workspace *workspace, unsigned place, Job *job) {
    job->folder = workspace->job_folder;
    job->own_folder = place_path(workspace, place);
    job->seen_at = workspace->first_place;
}

static char **pass_on(char **environment, const char *name) {
    return g_getenv(name) ? g_environ_setenv(environment, name, g_getenv(name), true) : environment;
}

char **workspace_environment(const Workspace *workspace, char *const *additions) {
    // The date is what compilers put for __DATE__ and __TIME__.
    char **all =
        g_strdupv((char *[]){"LC_ALL=C.UTF-8", "TZ=UTC0", "SOURCE_DATE_EPOCH=1700000000", NULL});
    g_autofree char *temporary = g_build_filename(workspace->first_place, "tmp", NULL);
    all = pass_on(pass_on(all, "PATH"), "HOME");
    all = g_environ_setenv(all, "PWD", workspace->job_folder, true);
    all = g_environ_setenv(all, "TMPDIR", temporary, true);
    all = g_environ_setenv(all, "MISSCOPE_CHECKOUT", workspace->checkout, true);
    for (char *const *addition = additions; *addition; addition++) {
        g_auto(GStrv) parts = g_strsplit(*addition, "=", 2);
        all = parts[1] ? g_environ_setenv(all, parts[0], parts[1], true) : pass_on(all, parts[0]);
    }
    return all;
}
