#include "history/import.h"

#include "base/error.h"
#include "format/results/unit.h"
#include "history/git.h"
#include "history/import_continuity.h"
#include "history/import_variants.h"
#include "history/store.h"

#include <string.h>
#include <sys/stat.h>

enum { FILE_DIGEST_DIGITS = 32 }; // that the history keeps, to know a file again

typedef struct {
    const ImportOptions *options;
    History *history;
} Importer;

static Result *file_result(const ResultFile *file, guint index) {
    return &g_array_index(file->results, Result, index);
}

static void set_commit(ResultFile *file, Commit commit, const char *source) {
    for (guint i = 0; i < file->results->len; i++) {
        file_result(file, i)->commit = commit;
        file_result(file, i)->source = source;
    }
}

// A commit that git does not know is placed by its date.
static Commit unknown_commit(const Importer *importer, const ResultFile *file, const char *name) {
    int64_t date_s = importer->options->date_s ? importer->options->date_s : file->date_s;
    return (Commit){.hash = g_string_chunk_insert(file->texts, name),
                    .date_s = date_s ? date_s : g_get_real_time() / G_USEC_PER_SEC};
}

// Sets `commit` only if git knows it.
static bool look_up(ResultFile *file, const char *revision, GitKnowledge *knowledge, Commit *commit,
                    GError **error) {
    return git_look_up(revision, knowledge, error) &&
           (*knowledge != GIT_KNOWS_COMMIT ||
            git_describe_commit(NULL, revision, file->texts, commit, error));
}

// Whether results may be stored under a name that git does not know. A hash, a version or a build
// number stands for one commit anywhere. "HEAD~2" and "main" stand for another one tomorrow, so
// their results would be mixed up.
static bool check_unknown_name(const ImportOptions *options, GitKnowledge knowledge,
                               GError **error) {
    const char *name = options->revision;
    bool is_relative =
        g_regex_match_simple("(^|[_/])HEAD$|^@$|[~^]|@\\{|\\.\\.", name, G_REGEX_RAW, 0);
    bool is_in_repository = knowledge != GIT_NO_REPOSITORY;
    if (!is_relative && (strpbrk(name, G_CSET_DIGITS) || options->date_s || !is_in_repository))
        return true;
    return error_set(
        error, ERROR_BAD_INPUT,
        "git cannot find '%s'%s; fetch it, or give the commit's hash with --commit and "
        "its date with --date",
        name, is_in_repository ? "" : " outside a repository");
}

static bool assign_revision(const Importer *importer, ResultFile *file, GError **error) {
    const char *revision = importer->options->revision;
    GitKnowledge knowledge;
    Commit commit = unknown_commit(importer, file, revision);
    if (!look_up(file, revision, &knowledge, &commit, error)) return false;
    set_commit(file, commit, NULL);
    if (knowledge == GIT_KNOWS_COMMIT) return true;
    if (!importer->options->date_s)
        g_ptr_array_add(
            file->warnings,
            g_strdup_printf(
                "git knows no commit '%s' here, so it is placed by %s; --date gives another",
                revision, file->date_s ? "the file's date" : "the present time"));
    return check_unknown_name(importer->options, knowledge, error);
}

// Whether another run could have written the very same file. A failure or a count can come again,
// but a date or a measured time does not.
static bool can_recur(const ResultFile *file) {
    for (guint i = 0; i < file->results->len; i++) {
        const Result *result = file_result(file, i);
        if (result->status == RESULT_OK && result->series.origin == ORIGIN_MEASURED &&
            unit_is_time(result->series.unit))
            return false;
    }
    return !file->date_s;
}

static bool was_written_since(const char *path, const Commit *commit) {
    struct stat status;
    return stat(path, &status) == 0 &&
           (!S_ISREG(status.st_mode) || status.st_mtime >= commit->date_s);
}

// A file that names no commit belongs to the one that is checked out, unless it was imported
// before: then it stays where it went. Outside a repository it is named after its content.
static bool assign_unnamed(const Importer *importer, ResultFile *file, const char *path,
                           GError **error) {
    const char *source = g_string_chunk_insert_len(file->texts, file->digest, FILE_DIGEST_DIGITS),
               *earlier;
    GitKnowledge knowledge;
    Commit commit = {0};
    if (!history_find_imported_file(importer->history, source, &earlier, error) ||
        !look_up(file, "HEAD", &knowledge, &commit, error))
        return false;
    bool is_new_run =
        knowledge == GIT_KNOWS_COMMIT && can_recur(file) && was_written_since(path, &commit);
    if (earlier && !is_new_run) {
        commit = unknown_commit(importer, file, earlier);
    } else if (knowledge == GIT_KNOWS_NO_SUCH_COMMIT) {
        return error_set(error, ERROR_BAD_INPUT,
                         "%s belongs to HEAD, but git finds no commit there; commit first, or name "
                         "one with --commit",
                         path);
    } else if (knowledge == GIT_NO_REPOSITORY) {
        g_autofree char *name = g_strdup_printf("file-%.7s", source),
                        *base = g_path_get_basename(path);
        commit = unknown_commit(importer, file, name);
        commit.subject = g_string_chunk_insert(file->texts, base);
    }
    set_commit(file, commit, source);
    return true;
}

static bool assign_commit(const Importer *importer, ResultFile *file, const char *path,
                          GError **error) {
    const char *machine = importer->options->machine;
    for (guint i = 0; machine && i < file->results->len; i++)
        file_result(file, i)->series.machine = machine;
    if (file->has_many_commits) return true;
    if (importer->options->revision) return assign_revision(importer, file, error);
    Commit commit = file_result(file, 0)->commit;
    if (!commit.hash) return assign_unnamed(importer, file, path, error);
    GitKnowledge knowledge;
    if (!look_up(file, commit.hash, &knowledge, &commit, error)) return false;
    set_commit(file, commit, NULL);
    return true;
}

// Such files may be repeats of one benchmark or different benchmarks, and nothing tells which.
static bool check_names_differ(char *const *paths, const Import *import, GError **error) {
    g_autoptr(GHashTable) path_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; paths[i]; i++) {
        ResultFile *file = import->files->pdata[i];
        if (!file->is_named_after_itself || !file->results->len) continue;
        const char *name = file_result(file, 0)->series.benchmark;
        const char *other = g_hash_table_lookup(path_by_name, name);
        if (other && strcmp(other, paths[i]) != 0)
            return error_set(
                error, ERROR_BAD_INPUT,
                "%s and %s name no benchmark, and would both become '%s'; if they are repeats, add "
                "--benchmark %s, and else import each with a --benchmark of its own",
                other, paths[i], name, name);
        g_hash_table_insert(path_by_name, (char *)name, paths[i]);
    }
    return true;
}

static bool read_files(char *const *paths, const ImportOptions *options, Import *import,
                       GError **error) {
    for (char *const *path = paths; *path; path++) {
        ResultFile *file = result_file_read(*path, &options->hints, error);
        if (!file) return false;
        g_ptr_array_add(import->files, file);
        if (file->has_many_commits && (options->revision || options->date_s))
            return error_set(error, ERROR_BAD_INPUT,
                             "%s names its own commits and dates; leave out --commit and --date",
                             *path);
    }
    return check_names_differ(paths, import, error);
}

bool history_import(const char *history_path, char *const *paths, const ImportOptions *options,
                    Import *import, GError **error) {
    *import = (Import){.files = g_ptr_array_new_with_free_func((GDestroyNotify)result_file_free),
                       .warnings = g_ptr_array_new_with_free_func(g_free)};
    if (!read_files(paths, options, import, error)) return false;
    g_autoptr(History) history = history_open(history_path, HISTORY_MAY_CREATE, error);
    if (!history) return false;
    Importer importer = {options, history};
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(Result));
    for (guint i = 0; i < import->files->len; i++) {
        ResultFile *file = import->files->pdata[i];
        if (!assign_commit(&importer, file, paths[i], error)) return false;
        g_array_append_vals(results, file->results->data, file->results->len);
    }
    g_autoptr(GArray) stored = history_series(history, error);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    if (!stored || !history_tell_variants_apart(history, stored, results, texts, error))
        return false;
    history_continue_series(stored, results, options->machine != NULL, import->warnings);
    import->result_count = results->len;
    return history_add(history, (Result *)results->data, results->len, &import->added_count, error);
}

void import_clear(Import *import) {
    g_clear_pointer(&import->files, g_ptr_array_unref);
    g_clear_pointer(&import->warnings, g_ptr_array_unref);
}
