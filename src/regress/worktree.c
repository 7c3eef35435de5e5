#include "regress/worktree.h"

#include "history/git.h"

// The attributes that a commit holds itself still apply, since they are the same for everyone.
static const char *const plain_checkout_settings[] = {
    "core.hooksPath=/dev/null",  "core.fsmonitor=false",
    "core.sparseCheckout=false", "index.sparse=false",
    "core.autocrlf=false",       "core.eol=lf",
    "core.symlinks=true",        "core.attributesFile=/dev/null",
    "core.useReplaceRefs=false", NULL,
};

// Otherwise a user's settings could leave Git LFS's short pointer in the place of a large input.
static const char *const large_file_settings[] = {
    "filter.lfs.process=git-lfs filter-process",
    "filter.lfs.required=true",
    "lfs.fetchinclude=",
    "lfs.fetchexclude=",
    "lfs.skipdownloaderrors=false",
    NULL,
};

static void add_settings(GStrvBuilder *builder, const char *const *settings) {
    for (; *settings; settings++) g_strv_builder_add_many(builder, "-c", *settings, NULL);
}

static bool run_with_plain_settings(const char *folder, const char *const *words, GError **error) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *large_file_program = g_find_program_in_path("git-lfs");
    add_settings(builder, plain_checkout_settings);
    if (large_file_program) add_settings(builder, large_file_settings);
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) all_words = g_strv_builder_end(builder);
    g_autofree char *output = git_output(folder, (const char *const *)all_words, error);
    return output != NULL;
}

// Checking out in a second step avoids the post-checkout hooks that newer versions of git take
// from the configuration, whatever core.hooksPath says.
bool worktree_add(const char *folder, const char *tree, const char *hash, GError **error) {
    const char *add[] = {"worktree", "add",           "--quiet", "--force", "--force",
                         "--detach", "--no-checkout", tree,      hash,      NULL};
    const char *fill[] = {"--work-tree=.",           "read-tree", "--reset", "-u",
                          "--no-recurse-submodules", "HEAD",      NULL};
    return run_with_plain_settings(folder, add, error) &&
           run_with_plain_settings(tree, fill, error);
}

// `git worktree repair` would do this too, but also to the user's own worktrees.
void worktree_note_move(const char *tree) {
    static const char prefix[] = "gitdir: ";
    g_autofree char *link = g_build_filename(tree, ".git", NULL), *text = NULL;
    if (!g_file_get_contents(link, &text, NULL, NULL) || !g_str_has_prefix(text, prefix)) return;
    g_autofree char *own_files =
        g_canonicalize_filename(g_strchomp(text + sizeof prefix - 1), tree);
    g_autofree char *way_back = g_build_filename(own_files, "gitdir", NULL);
    g_autofree char *line = g_strconcat(link, "\n", NULL);
    g_file_set_contents_full(way_back, line, -1, G_FILE_SET_CONTENTS_NONE, 0666, NULL);
}
