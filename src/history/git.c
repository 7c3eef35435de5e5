#include "history/git.h"

#include "base/error.h"

#include <string.h>
#include <sys/wait.h>

typedef struct {
    char *output, *complaint;
    int wait_status;
} Reply;

static void reply_clear(Reply *reply) {
    g_free(reply->output);
    g_free(reply->complaint);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)

static char **git_environment(void) {
    // These change what our pathspecs mean, or what a checkout writes.
    static const char *const dropped[] = {"GIT_LITERAL_PATHSPECS", "GIT_ICASE_PATHSPECS",
                                          "GIT_ATTR_SOURCE", "GIT_LFS_SKIP_SMUDGE",
                                          "GIT_LFS_SKIP_DOWNLOAD_ERRORS"};
    char **environment = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(dropped); i++)
        environment = g_environ_unsetenv(environment, dropped[i]);
    environment = g_environ_setenv(environment, "GIT_ATTR_NOSYSTEM", "1", true);
    // git_look_up() tells failures apart by their messages, so those must not be translated.
    return g_environ_setenv(environment, "LC_ALL", "C", true);
}

// Fails only if git cannot be started.
static bool run_git(const char *folder, const char *const *words, Reply *reply, GError **error) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "git");
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_auto(GStrv) environment = git_environment();
    g_autoptr(GError) cause = NULL;
    if (!g_spawn_sync(folder, command, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &reply->output,
                      &reply->complaint, &reply->wait_status, &cause)) {
        error_set(error, ERROR_BAD_INPUT, "cannot run git: %s", cause->message);
        return false;
    }
    g_strchomp(reply->output);
    g_strchomp(reply->complaint);
    return true;
}

static bool pass_on_failure(const char *const *words, const Reply *reply, GError **error) {
    while (**words == '-') words += strcmp(*words, "-c") == 0 ? 2 : 1;
    g_autoptr(GError) ending = NULL;
    g_spawn_check_wait_status(reply->wait_status, &ending);
    g_auto(GStrv) lines = g_regex_split_simple("\\s*\\n\\s*", reply->complaint, G_REGEX_RAW, 0);
    g_autofree char *complaint = g_strjoinv(" ", lines);
    return error_set(error, ERROR_BAD_INPUT, "git %s failed: %s", *words,
                     *complaint ? complaint : ending->message);
}

char *git_output(const char *folder, const char *const *words, GError **error) {
    g_auto(Reply) reply = {0};
    if (!run_git(folder, words, &reply, error)) return NULL;
    if (reply.wait_status == 0) return g_steal_pointer(&reply.output);
    pass_on_failure(words, &reply, error);
    return NULL;
}

bool git_optional_output(const char *folder, const char *const *words, char **output,
                         GError **error) {
    g_auto(Reply) reply = {0};
    *output = NULL;
    if (!run_git(folder, words, &reply, error)) return false;
    if (reply.wait_status == 0) *output = g_steal_pointer(&reply.output);
    bool says_none = reply.wait_status == W_EXITCODE(1, 0) && !strstr(reply.complaint, "error:");
    return *output || says_none || pass_on_failure(words, &reply, error);
}

// Git says "not a git repository" of a damaged one too, and says nothing if it is not installed.
static bool is_below_dot_git(void) {
    g_auto(GStrv) ceilings = g_strsplit(
        g_getenv("GIT_CEILING_DIRECTORIES") ? g_getenv("GIT_CEILING_DIRECTORIES") : "", ":", -1);
    g_autofree char *folder = g_get_current_dir();
    do {
        g_autofree char *dot_git = g_build_filename(folder, ".git", NULL);
        if (g_file_test(dot_git, G_FILE_TEST_EXISTS)) return true;
        char *slash = strrchr(folder, '/');
        if (!slash) break;
        *slash = '\0';
    } while (*folder && !g_strv_contains((const char *const *)ceilings, folder));
    return false;
}

bool git_look_up(const char *revision, GitKnowledge *knowledge, GError **error) {
    g_autofree char *peeled = g_strconcat(revision, "^{commit}", NULL);
    const char *words[] = {"rev-parse", "--verify", "--end-of-options", peeled, NULL};
    g_auto(Reply) reply = {0};
    *knowledge = GIT_NO_REPOSITORY;
    g_autofree char *program = g_find_program_in_path("git");
    if (!program && !is_below_dot_git()) return true;
    if (!run_git(NULL, words, &reply, error)) return false;
    if (strstr(reply.complaint, "not a git repository (or any") && !is_below_dot_git()) return true;
    *knowledge = reply.wait_status == 0 ? GIT_KNOWS_COMMIT : GIT_KNOWS_NO_SUCH_COMMIT;
    bool is_merely_unknown =
        strstr(reply.complaint, "Needed a single revision") && !strstr(reply.complaint, "error:");
    return reply.wait_status == 0 || is_merely_unknown || pass_on_failure(words, &reply, error);
}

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
bool git_add_worktree(const char *folder, const char *tree, const char *hash, GError **error) {
    const char *add[] = {"worktree", "add",           "--quiet", "--force", "--force",
                         "--detach", "--no-checkout", tree,      hash,      NULL};
    const char *fill[] = {"--work-tree=.",           "read-tree", "--reset", "-u",
                          "--no-recurse-submodules", "HEAD",      NULL};
    return run_with_plain_settings(folder, add, error) &&
           run_with_plain_settings(tree, fill, error);
}

void git_forget_outer_command(void) {
    g_unsetenv("GIT_INDEX_FILE");
    g_unsetenv("GIT_DIR");
    g_unsetenv("GIT_COMMON_DIR");
    g_unsetenv("GIT_WORK_TREE");
}
