#include "tune/written_files.h"

#include "tune/digests.h"
#include "tune/template.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// More than the coarsest time stamps, FAT's two seconds.
enum { BACKDATING_S = 4 };

typedef struct {
    char *path; // absolute if it is shared; else within the candidate's folder
    char *name; // for messages

    char *digest;               // of the base's
    struct timespec stale_time; // a file that still has this time was left by an earlier run
} WrittenFile;

struct WrittenFiles {
    GPtrArray *list;
    const GRegex *ignored;
    bool are_shared; // also if the shared file is no longer compared
};

static void file_free(void *data) {
    WrittenFile *file = data;
    g_free(file->path);
    g_free(file->name);
    g_free(file->digest);
    g_free(file);
}

static char *path_for(const WrittenFile *file, const char *folder) {
    return g_path_is_absolute(file->path) ? g_strdup(file->path)
                                          : g_build_filename(folder, file->path, NULL);
}

// NULL if the last run has not written it.
static char *fresh_digest(const WrittenFiles *files, const WrittenFile *file, const char *folder) {
    g_autofree char *path = path_for(file, folder);
    struct stat status;
    if (stat(path, &status) != 0 ||
        memcmp(&status.st_mtim, &file->stale_time, sizeof file->stale_time) == 0)
        return NULL;
    return digest_output(path, folder, files->ignored, NULL);
}

// What follows the folder in the path, or NULL if the path is not within it.
static const char *part_within(const char *path, const char *folder) {
    g_autofree char *real_folder = realpath(folder, NULL);
    if (!real_folder || !g_str_has_prefix(path, real_folder)) return NULL;
    const char *rest = path + strlen(real_folder);
    return *rest == '/' ? rest + 1 : NULL;
}

// As the user would write it: after {out}, or relative to the current folder.
static char *name_for_messages(const char *path, const char *folder) {
    const char *own = part_within(path, folder), *local = part_within(path, ".");
    if (own && g_str_has_prefix(own, TEMPLATE_OUT_NAME))
        return g_strconcat(TEMPLATE_OUT, own + strlen(TEMPLATE_OUT_NAME), NULL);
    return g_strdup(own ? own : local ? local : path);
}

WrittenFiles *written_files_new(char *const *paths, const char *folder, const GRegex *ignored) {
    WrittenFiles *files = g_new(WrittenFiles, 1);
    *files =
        (WrittenFiles){g_ptr_array_new_with_free_func(file_free), ignored, .are_shared = false};
    for (; *paths; paths++) {
        const char *own = part_within(*paths, folder);
        WrittenFile *file = g_new0(WrittenFile, 1);
        file->path = g_strdup(own ? own : *paths);
        file->name = name_for_messages(*paths, folder);
        files->are_shared |= !own;
        file->digest = fresh_digest(files, file, folder);
        g_ptr_array_add(files->list, file);
    }
    return files;
}

void written_files_free(WrittenFiles *files) {
    g_ptr_array_unref(files->list);
    g_free(files);
}

guint written_files_count(const WrittenFiles *files) {
    return files->list->len;
}

bool written_files_are_shared(const WrittenFiles *files) {
    return files->are_shared;
}

char *written_files_digest(const WrittenFiles *files) {
    g_autoptr(GString) all = g_string_new("");
    for (guint i = 0; i < files->list->len; i++)
        g_string_append(all, ((WrittenFile *)files->list->pdata[i])->digest);
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, all->str, -1);
}

static bool is_as_expected(const WrittenFiles *files, const WrittenFile *file, const char *folder) {
    g_autofree char *digest = fresh_digest(files, file, folder);
    return digest && g_strcmp0(digest, file->digest) == 0;
}

const char *written_files_find_difference(const WrittenFiles *files, const char *folder) {
    for (guint i = 0; i < files->list->len; i++) {
        const WrittenFile *file = files->list->pdata[i];
        if (!is_as_expected(files, file, folder)) return file->name;
    }
    return NULL;
}

void written_files_drop_unsteady(WrittenFiles *files, const char *folder, GPtrArray *dropped) {
    GPtrArray *steady = g_ptr_array_new_with_free_func(file_free);
    for (guint i = 0; i < files->list->len; i++) {
        WrittenFile *file = files->list->pdata[i];
        if (is_as_expected(files, file, folder)) {
            g_ptr_array_add(steady, file);
        } else {
            g_ptr_array_add(dropped, g_steal_pointer(&file->name));
            file_free(file);
        }
    }
    g_free(g_ptr_array_free(files->list, false));
    files->list = steady;
}

// Two runs can fall within one tick of the file system's clock. Moving a file's time back makes
// sure that the next write changes it.
void written_files_prepare_for_next_run(WrittenFiles *files, const char *folder) {
    for (guint i = 0; i < files->list->len; i++) {
        WrittenFile *file = files->list->pdata[i];
        g_autofree char *path = path_for(file, folder);
        struct stat status;
        if (stat(path, &status) != 0 ||
            memcmp(&status.st_mtim, &file->stale_time, sizeof file->stale_time) == 0)
            continue;
        status.st_mtim.tv_sec -= BACKDATING_S;
        utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, status.st_mtim}, 0);
        if (stat(path, &status) == 0) file->stale_time = status.st_mtim;
    }
}
