#include "regress/checkout.h"

#include "base/error.h"
#include "base/folder.h"
#include "history/git.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

bool checkout_is_named_in(const Suite *suite, const char *checkout) {
    g_autofree char *quoted = g_regex_escape_string(checkout, -1);
    // The path must not be the end or the start of a longer name.
    g_autofree char *pattern = g_strdup_printf("(?<![\\w./-])%s(?![\\w.-])", quoted);
    g_autoptr(GRegex) mention = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    if (!mention) return false;
    for (guint i = 0; i < suite->benchmarks->len; i++)
        if (g_regex_match(mention, suite_benchmark(suite, i)->run, 0, NULL)) return true;
    return suite->build && g_regex_match(mention, suite->build, 0, NULL);
}

bool checkout_has_changes(const char *suite_path) {
    g_autofree char *folder = g_path_get_dirname(suite_path),
                    *name = g_path_get_basename(suite_path);
    g_autofree char *except_suite = g_strconcat(":(exclude,literal)", name, NULL);
    const char *words[] = {
        "--no-optional-locks", "status", "--porcelain", "--untracked-files=no", ":/",
        except_suite,          NULL};
    g_autofree char *changes = git_output(folder, words, NULL);
    return changes && *changes;
}

bool checkout_has_changes_in_submodule(const char *checkout) {
    const char *words[] = {"--no-optional-locks", "status", "--porcelain=v2",
                           "--untracked-files=no", NULL};
    g_autofree char *changes = git_output(checkout, words, NULL);
    // The third field of a submodule is "S" and three flags, of which the second says just that.
    return changes &&
           g_regex_match_simple("^[12] .. S.M", changes, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

// The copy keeps the time of the original. Git rereads every file that is as new as its index,
// since such a file may have changed again without getting another time.
static bool copy_index(const char *checkout, const char *copy, GError **error) {
    const char *words[] = {"rev-parse", "--path-format=absolute", "--git-path", "index", NULL};
    g_autofree char *index = git_output(checkout, words, error), *bytes = NULL;
    if (!index) return false;
    struct stat facts;
    size_t size;
    if (stat(index, &facts) != 0)
        return error_set(error, ERROR_BAD_INPUT, "cannot read git's index %s: %s", index,
                         g_strerror(errno));
    return g_file_get_contents(index, &bytes, &size, error) &&
           g_file_set_contents_full(copy, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600,
                                    error) &&
           (utimensat(AT_FDCWD, copy, (struct timespec[]){facts.st_atim, facts.st_mtim}, 0) == 0 ||
            error_set(error, ERROR_FAILED, "cannot set the time of %s: %s", copy,
                      g_strerror(errno)));
}

// The hash of a tree of the tracked files, which is made through an index in `folder`.
static char *write_tree(const char *checkout, const char *folder, GError **error) {
    g_autofree char *index = g_build_filename(folder, "index", NULL);
    g_autofree char *index_variable = g_strconcat("GIT_INDEX_FILE=", index, NULL);
    const char *variables[] = {index_variable, NULL};
    // No hook may run, and a split index would write its shared part beside the user's own.
#define PRIVATELY                                                                                  \
    "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"
    // The first step finds changes in files that the user has marked as assumed to be unchanged.
    const char *const *steps[] = {
        (const char *[]){PRIVATELY, "update-index", "-q", "--unmerged", "--really-refresh", NULL},
        (const char *[]){PRIVATELY, "-c", "core.safecrlf=false", "add", "--update", NULL},
        (const char *[]){PRIVATELY, "write-tree", NULL},
    };
#undef PRIVATELY
    if (!copy_index(checkout, index, error)) return NULL;
    char *output = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_free(output);
        if (!(output = git_output_with(checkout, variables, steps[i], error))) break;
    }
    return output;
}

char *checkout_snapshot(const char *checkout, GError **error) {
    g_autofree char *folder = g_dir_make_tmp("misscope-XXXXXX", error);
    if (!folder) return NULL;
    g_autofree char *tree = write_tree(checkout, folder, error);
    folder_remove(folder, NULL);
    g_autofree char *committed =
        tree ? git_output(checkout, (const char *[]){"rev-parse", "HEAD^{tree}", NULL}, error)
             : NULL;
    if (!committed) return NULL;
    if (strcmp(tree, committed) == 0)
        return git_output(checkout, (const char *[]){"rev-parse", "HEAD", NULL}, error);
    // The user need not have told git their name.
    const char *identity[] = {"GIT_AUTHOR_NAME=misscope",
                              "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=misscope",
                              "GIT_COMMITTER_EMAIL=", NULL};
    const char *words[] = {"commit-tree", "--no-gpg-sign",      "-p", "HEAD",
                           "-m",          "(the working tree)", tree, NULL};
    return git_output_with(checkout, identity, words, error);
}
