#include "history/git.h"

#include "base/error.h"

#include <string.h>
#include <sys/wait.h>

typedef struct {
    char *output, *complaint;
    int wait_status;
} GitReply;

static void reply_clear(GitReply *reply) {
    g_free(reply->output);
    g_free(reply->complaint);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GitReply, reply_clear)

static char **git_environment(const char *const *variables) {
    // These change what our pathspecs mean, or what a checkout writes.
    static const char *const dropped[] = {"GIT_LITERAL_PATHSPECS", "GIT_ICASE_PATHSPECS",
                                          "GIT_ATTR_SOURCE", "GIT_LFS_SKIP_SMUDGE",
                                          "GIT_LFS_SKIP_DOWNLOAD_ERRORS"};
    char **environment = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(dropped); i++)
        environment = g_environ_unsetenv(environment, dropped[i]);
    environment = g_environ_setenv(environment, "GIT_ATTR_NOSYSTEM", "1", true);
    for (; variables && *variables; variables++) {
        g_auto(GStrv) parts = g_strsplit(*variables, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], true);
    }
    // git_look_up() tells failures apart by their messages, so those must not be translated.
    return g_environ_setenv(environment, "LC_ALL", "C", true);
}

// Fails only if git cannot be started.
static bool run_git(const char *folder, const char *const *variables, const char *const *words,
                    GitReply *reply, GError **error) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "git");
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_auto(GStrv) environment = git_environment(variables);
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

static bool pass_on_failure(const char *const *words, const GitReply *reply, GError **error) {
    // The message names git's subcommand, which follows any options of git's own.
    while (**words == '-') words += strcmp(*words, "-c") == 0 ? 2 : 1;
    g_autoptr(GError) ending = NULL;
    g_spawn_check_wait_status(reply->wait_status, &ending);
    g_auto(GStrv) lines = g_regex_split_simple("\\s*\\n\\s*", reply->complaint, G_REGEX_RAW, 0);
    g_autofree char *complaint = g_strjoinv(" ", lines);
    return error_set(error, ERROR_BAD_INPUT, "git %s failed: %s", *words,
                     *complaint ? complaint : ending->message);
}

char *git_output(const char *folder, const char *const *words, GError **error) {
    return git_output_with(folder, NULL, words, error);
}

char *git_output_with(const char *folder, const char *const *variables, const char *const *words,
                      GError **error) {
    g_auto(GitReply) reply = {0};
    if (!run_git(folder, variables, words, &reply, error)) return NULL;
    if (reply.wait_status == 0) return g_steal_pointer(&reply.output);
    pass_on_failure(words, &reply, error);
    return NULL;
}

bool git_optional_output(const char *folder, const char *const *words, char **output,
                         GError **error) {
    g_auto(GitReply) reply = {0};
    *output = NULL;
    if (!run_git(folder, NULL, words, &reply, error)) return false;
    if (reply.wait_status == 0) *output = g_steal_pointer(&reply.output);
    bool says_none = reply.wait_status == W_EXITCODE(1, 0) && !strstr(reply.complaint, "error:");
    return *output || says_none || pass_on_failure(words, &reply, error);
}

// Whether the current folder seems to be in a repository. Git cannot settle that: it says "not a
// git repository" of a damaged one too, and it may not be installed.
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
    g_auto(GitReply) reply = {0};
    *knowledge = GIT_NO_REPOSITORY;
    g_autofree char *program = g_find_program_in_path("git");
    if (!program && !is_below_dot_git()) return true;
    if (!run_git(NULL, NULL, words, &reply, error)) return false;
    if (strstr(reply.complaint, "not a git repository (or any") && !is_below_dot_git()) return true;
    *knowledge = reply.wait_status == 0 ? GIT_KNOWS_COMMIT : GIT_KNOWS_NO_SUCH_COMMIT;
    bool is_merely_unknown =
        strstr(reply.complaint, "Needed a single revision") && !strstr(reply.complaint, "error:");
    return reply.wait_status == 0 || is_merely_unknown || pass_on_failure(words, &reply, error);
}

GArray *git_list_commits(const char *folder, const char *limit, const char *range,
                         GStringChunk *texts, GError **error) {
    const char *words[] = {"rev-list",
                           limit,
                           "--reverse",
                           "--format=%H %ct %s",
                           "--encoding=UTF-8",
                           "--no-commit-header",
                           "--end-of-options",
                           range,
                           "--",
                           NULL};
    g_autofree char *lines = git_output(folder, words, error);
    if (!lines) return NULL;
    GArray *commits = g_array_new(false, false, sizeof(Commit));
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        const char *hash = strsep(&line, " "), *date = strsep(&line, " ");
        if (!date) continue;
        Commit commit = {
            .hash = g_string_chunk_insert_const(texts, hash),
            .subject = g_string_chunk_insert_const(texts, line ? line : ""),
            .date_s = g_ascii_strtoll(date, NULL, 10),
        };
        g_array_append_val(commits, commit);
    }
    return commits;
}

bool git_check_shallow(const char *folder, bool *is_shallow, GError **error) {
    g_autofree char *answer =
        git_output(folder, (const char *[]){"rev-parse", "--is-shallow-repository", NULL}, error);
    *is_shallow = g_strcmp0(answer, "true") == 0;
    return answer != NULL;
}

// A shallow clone counts only the commits that it has, which says nothing about their order.
static bool find_depth(const char *folder, Commit *commit, GError **error) {
    bool is_shallow;
    if (!git_check_shallow(folder, &is_shallow, error)) return false;
    if (is_shallow) return true;
    g_autofree char *count = git_output(
        folder, (const char *[]){"rev-list", "--count", commit->hash, "--", NULL}, error);
    if (count) commit->depth = g_ascii_strtoll(count, NULL, 10);
    return count != NULL;
}

bool git_describe_commit(const char *folder, const char *revision, GStringChunk *texts,
                         Commit *commit, GError **error) {
    g_autofree char *peeled = g_strconcat(revision, "^{commit}", NULL);
    g_autoptr(GArray) found = git_list_commits(folder, "-1", peeled, texts, error);
    if (!found) return false;
    if (!found->len) return error_set(error, ERROR_BAD_INPUT, "'%s' names no commit", revision);
    *commit = g_array_index(found, Commit, 0);
    return find_depth(folder, commit, error);
}

void git_forget_outer_command(void) {
    g_unsetenv("GIT_INDEX_FILE");
    g_unsetenv("GIT_DIR");
    g_unsetenv("GIT_COMMON_DIR");
    g_unsetenv("GIT_WORK_TREE");
}
