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

    bool is_numbered;   // each run gives it another number in its name, such as its process id
    bool is_appended;   // each run adds to its end
    size_t piece_bytes; // how much it adds
    char *digest;       // of what one run of the base wrote

    // As the last run left it. A file that still has this time has not been written since.
    struct timespec stale_time;
    size_t stale_bytes;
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

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

// Of the files whose names differ from this one's only in their numbers, the one written last.
static char *newest_namesake(const char *path) {
    g_autofree char *folder_path = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_auto(GStrv) wanted = g_regex_split_simple("[0-9]+", name, G_REGEX_RAW, 0);
    g_autoptr(GDir) folder = g_dir_open(folder_path, 0, NULL);
    char *newest = g_strdup(path);
    struct timespec newest_time = {0};
    for (const char *other; folder && (other = g_dir_read_name(folder));) {
        g_auto(GStrv) parts = g_regex_split_simple("[0-9]+", other, G_REGEX_RAW, 0);
        g_autofree char *other_path = g_build_filename(folder_path, other, NULL);
        struct stat status;
        if (!g_strv_equal((const char **)parts, (const char **)wanted) ||
            stat(other_path, &status) != 0 || !is_later(status.st_mtim, newest_time))
            continue;
        g_free(newest);
        newest = g_steal_pointer(&other_path);
        newest_time = status.st_mtim;
    }
    return newest;
}

static char *path_for(const WrittenFile *file, const char *folder) {
    g_autofree char *path = g_path_is_absolute(file->path)
                                ? g_strdup(file->path)
                                : g_build_filename(folder, file->path, NULL);
    return file->is_numbered ? newest_namesake(path) : g_steal_pointer(&path);
}

// Every run is followed by backdating what it wrote, so a file that is newer than that is fresh.
static bool is_fresh(const WrittenFile *file, const char *path, struct stat *status) {
    if (stat(path, status) != 0) return false;
    return file->is_numbered
               ? is_later(status->st_mtim, file->stale_time)
               : memcmp(&status->st_mtim, &file->stale_time, sizeof file->stale_time) != 0;
}

// NULL if the last run has not written it.
static GMappedFile *map_if_fresh(const WrittenFile *file, const char *folder) {
    g_autofree char *path = path_for(file, folder);
    return is_fresh(file, path, &(struct stat){0}) ? g_mapped_file_new(path, false, NULL) : NULL;
}

static char *digest_of_range(const WrittenFiles *files, GMappedFile *contents, size_t start,
                             size_t size_bytes, const char *folder) {
    const char *text = size_bytes ? g_mapped_file_get_contents(contents) + start : "";
    return digest_text(text, size_bytes, folder, files->ignored);
}

// Whether the range holds what the base wrote.
static bool range_matches(const WrittenFiles *files, const WrittenFile *file, GMappedFile *contents,
                          size_t start, size_t size_bytes, const char *folder) {
    g_autofree char *digest = digest_of_range(files, contents, start, size_bytes, folder);
    return g_strcmp0(digest, file->digest) == 0;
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
        file->digest = digest_output(*paths, folder, ignored, NULL);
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

// To a file that is appended to, each of the job's runs has added a piece.
static bool is_as_expected(const WrittenFiles *files, const WrittenFile *file, const char *folder,
                           unsigned runs) {
    g_autoptr(GMappedFile) contents = map_if_fresh(file, folder);
    if (!contents) return false;
    size_t size_bytes = g_mapped_file_get_length(contents);
    if (!file->is_appended) return range_matches(files, file, contents, 0, size_bytes, folder);
    size_t piece_bytes = file->piece_bytes;
    if (size_bytes < runs * piece_bytes) return false;
    if (g_path_is_absolute(file->path) && size_bytes != file->stale_bytes + runs * piece_bytes)
        return false;
    for (unsigned run = 1; run <= runs; run++)
        if (!range_matches(files, file, contents, size_bytes - run * piece_bytes, piece_bytes,
                           folder))
            return false;
    return true;
}

const char *written_files_find_difference(const WrittenFiles *files, const char *folder,
                                          unsigned runs) {
    for (guint i = 0; i < files->list->len; i++) {
        const WrittenFile *file = files->list->pdata[i];
        if (!is_as_expected(files, file, folder, runs)) return file->name;
    }
    return NULL;
}

// If the file has only grown, its reference becomes the piece that the first run left at its end.
static void learn_whether_appended(const WrittenFiles *files, WrittenFile *file, const char *folder,
                                   unsigned runs) {
    g_autoptr(GMappedFile) contents = map_if_fresh(file, folder);
    size_t size_bytes = contents ? g_mapped_file_get_length(contents) : 0;
    if (size_bytes <= file->stale_bytes ||
        !range_matches(files, file, contents, 0, file->stale_bytes, folder))
        return;
    size_t piece_bytes = (size_bytes - file->stale_bytes) / runs;
    if (piece_bytes > file->stale_bytes) return;
    file->is_appended = true;
    file->piece_bytes = piece_bytes;
    g_free(file->digest);
    file->digest =
        digest_of_range(files, contents, file->stale_bytes - piece_bytes, piece_bytes, folder);
}

static bool learn_how_it_is_written(const WrittenFiles *files, WrittenFile *file,
                                    const char *folder, unsigned runs) {
    if (is_as_expected(files, file, folder, runs)) return true;
    g_autofree char *path = path_for(file, folder);
    if (is_fresh(file, path, &(struct stat){0}))
        learn_whether_appended(files, file, folder, runs);
    else
        file->is_numbered = true;
    return is_as_expected(files, file, folder, runs);
}

void written_files_drop_unsteady(WrittenFiles *files, const char *folder, unsigned runs,
                                 GPtrArray *dropped) {
    GPtrArray *steady = g_ptr_array_new_with_free_func(file_free);
    for (guint i = 0; i < files->list->len; i++) {
        WrittenFile *file = files->list->pdata[i];
        if (learn_how_it_is_written(files, file, folder, runs)) {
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
        if (!is_fresh(file, path, &status)) continue;
        file->stale_bytes = (size_t)status.st_size;
        status.st_mtim.tv_sec -= BACKDATING_S;
        utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, status.st_mtim}, 0);
        if (stat(path, &status) == 0) file->stale_time = status.st_mtim;
    }
}
