#include "tune/search_folder.h"

#include "base/folder.h"
#include "tune/template.h"

#include <unistd.h>

static bool open_journal(SearchFolder *folder, const TuneSetup *setup, GError **error) {
    if (!folder_make(folder->path, error)) {
        g_prefix_error(error, "--work-dir needs a folder that can be written: ");
        return false;
    }
    g_autofree char *path = g_build_filename(folder->path, "journal", NULL);
    folder->journal = journal_open(path, error);
    return folder->journal && (!setup->restarts || journal_forget(folder->journal, error));
}

// make cannot build in a path with spaces, so builds then go into the temporary folder. That is no
// help with a launcher, whose machines cannot see it.
static bool make_builds_folder(SearchFolder *folder, const TuneSetup *setup, GError **error) {
    if (!template_is_plain(folder->path) && !setup->jobs.launcher) {
        folder->builds = g_dir_make_tmp("misscope-tune.XXXXXX", error);
        return folder->builds != NULL;
    }
    folder->builds = g_build_filename(folder->path, "builds", NULL);
    return folder_remove(folder->builds, error) && folder_make(folder->builds, error);
}

SearchFolder *search_folder_open(const TuneSetup *setup, GError **error) {
    g_autofree char *digest = tune_setup_digest(setup);
    g_autofree char *path = g_strdup_printf("%s/search-%.12s", setup->folder, digest);
    SearchFolder *folder = g_new(SearchFolder, 1);
    *folder = (SearchFolder){.parent = setup->folder, .path = g_canonicalize_filename(path, NULL)};
    if (open_journal(folder, setup, error) && make_builds_folder(folder, setup, error))
        return folder;
    search_folder_close(folder, false);
    return NULL;
}

// Without the journal's lock, the files may be another search's.
void search_folder_close(SearchFolder *folder, bool is_finished) {
    if (folder->builds) folder_remove(folder->builds, NULL);
    if (folder->journal) {
        if (is_finished || journal_is_empty(folder->journal)) folder_remove(folder->path, NULL);
        journal_free(folder->journal);
        rmdir(folder->parent); // only if nothing else is there
    }
    g_free(folder->builds);
    g_free(folder->path);
    g_free(folder);
}
