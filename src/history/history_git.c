#include "base/error.h"
#include "history/git.h"
#include "history/history.h"

#include <string.h>

// A shallow clone counts only the commits that it has, which says nothing about their order.
static bool find_depth(const char *folder, Commit *commit, GError **error) {
    g_autofree char *shallow =
        git_output(folder, (const char *[]){"rev-parse", "--is-shallow-repository", NULL}, error);
    if (!shallow) return false;
    if (strcmp(shallow, "true") == 0) return true;
    g_autofree char *count = git_output(
        folder, (const char *[]){"rev-list", "--count", commit->hash, "--", NULL}, error);
    if (count) commit->depth = g_ascii_strtoll(count, NULL, 10);
    return count != NULL;
}

bool history_describe_commit(const char *folder, const char *revision, GStringChunk *texts,
                             Commit *commit, GError **error) {
    g_autofree char *peeled = g_strconcat(revision, "^{commit}", NULL);
    const char *words[] = {"rev-list",
                           "-1",
                           "--format=%H %ct %s",
                           "--encoding=UTF-8",
                           "--no-commit-header",
                           "--end-of-options",
                           peeled,
                           "--",
                           NULL};
    g_autofree char *line = git_output(folder, words, error);
    if (!line) return false;
    g_auto(GStrv) fields = g_strsplit(line, " ", 3);
    if (g_strv_length(fields) < 2)
        return error_set(error, ERROR_BAD_INPUT, "'%s' names no commit", revision);
    *commit = (Commit){
        .hash = g_string_chunk_insert_const(texts, fields[0]),
        .subject = g_string_chunk_insert_const(texts, fields[2] ? fields[2] : ""),
        .date_s = g_ascii_strtoll(fields[1], NULL, 10),
    };
    return find_depth(folder, commit, error);
}
