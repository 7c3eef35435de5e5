#include "regress/revision.h"

#include "base/error.h"
#include "history/git.h"

#include <string.h>

void outcome_clear(BenchmarkOutcome *outcome) {
    if (outcome->functions) g_hash_table_unref(outcome->functions);
    if (outcome->lines) g_variant_unref(outcome->lines);
    if (outcome->parts) g_ptr_array_unref(outcome->parts);
    if (outcome->parts) g_hash_table_unref(outcome->parts_by_benchmark);
    g_free(outcome->results);
    g_free(outcome->log);
    *outcome = (BenchmarkOutcome){.benchmark = outcome->benchmark};
}

void outcome_free(BenchmarkOutcome *outcome) {
    outcome_clear(outcome);
    g_free(outcome);
}

Revision *revision_new(const Commit *commit, const Suite *suite) {
    Revision *revision = g_new(Revision, 1);
    *revision = (Revision){*commit, g_new0(BenchmarkOutcome, suite->benchmarks->len),
                           suite->benchmarks->len, g_string_chunk_new(128),
                           g_ptr_array_new_with_free_func((GDestroyNotify)outcome_free)};
    for (guint i = 0; i < revision->outcome_count; i++)
        revision->outcomes[i].benchmark = suite_benchmark(suite, i);
    revision->commit.hash = g_string_chunk_insert(revision->texts, commit->hash);
    revision->commit.subject = g_string_chunk_insert(revision->texts, commit->subject);
    return revision;
}

void revision_free(Revision *revision) {
    for (guint i = 0; i < revision->outcome_count; i++) outcome_clear(&revision->outcomes[i]);
    g_ptr_array_unref(revision->stand_ins);
    g_string_chunk_free(revision->texts);
    g_free(revision->outcomes);
    g_free(revision);
}

// A clone has only one local branch at first, and a checkout in CI may have none.
static bool is_remote_branch(const char *checkout, const char *name) {
    g_autofree char *reference = g_strconcat("refs/remotes/origin/", name, NULL);
    const char *words[] = {"show-ref", "--verify", reference, NULL};
    g_autofree char *found = git_output(checkout, words, NULL);
    return found != NULL;
}

// `failure` is git's, or NULL if it merely listed no commit.
static void explain_unknown(const char *checkout, const char *name, const GError *failure,
                            GError **error) {
    g_autoptr(GError) cause = NULL;
    bool is_shallow;
    if (!git_check_shallow(checkout, &is_shallow, &cause))
        error_set(error, ERROR_BAD_INPUT, "the suite must be in a git repository: %s",
                  cause->message);
    else if (is_remote_branch(checkout, name))
        error_set(error, ERROR_BAD_INPUT,
                  "this clone has no branch '%s' of its own; name 'origin/%s'", name, name);
    else if (is_shallow)
        error_set(error, ERROR_BAD_INPUT,
                  "git cannot find '%s' in this shallow clone; " GIT_SHALLOW_REMEDY
                  ". Another branch also needs 'git fetch origin BRANCH:BRANCH'%s%s",
                  name, failure ? ". " : "", failure ? failure->message : "");
    else
        error_set(error, ERROR_BAD_INPUT,
                  "git cannot find '%s'; 'git log --oneline' lists the commits%s%s", name,
                  failure ? ". " : "", failure ? failure->message : "");
}

// `limit` is an option of rev-list.
static GPtrArray *list_revisions(const char *checkout, const char *limit, const char *range,
                                 const Suite *suite, GError **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    g_autoptr(GArray) commits = git_list_commits(checkout, limit, range, texts, &failure);
    if (!commits) {
        explain_unknown(checkout, range, failure, error);
        return NULL;
    }
    GPtrArray *revisions = g_ptr_array_new_with_free_func((GDestroyNotify)revision_free);
    for (guint i = 0; i < commits->len; i++)
        g_ptr_array_add(revisions, revision_new(&g_array_index(commits, Commit, i), suite));
    return revisions;
}

Revision *revision_named(const char *checkout, const char *name, const Suite *suite,
                         GError **error) {
    if (strstr(name, "..")) {
        error_set(error, ERROR_BAD_INPUT, "'%s' is a range; name its two ends apart", name);
        return NULL;
    }
    g_autoptr(GPtrArray) one = list_revisions(checkout, "-1", name, suite, error);
    if (one && one->len) return g_ptr_array_steal_index(one, 0);
    if (one) explain_unknown(checkout, name, NULL, error);
    return NULL;
}

GPtrArray *revisions_in_range(const char *checkout, const char *range, const Suite *suite,
                              GError **error) {
    if (!range) return list_revisions(checkout, "-1", "HEAD", suite, error);
    g_autoptr(GPtrArray) revisions =
        list_revisions(checkout, "--first-parent", range, suite, error);
    if (!revisions || revisions->len) return g_steal_pointer(&revisions);
    error_set(error, ERROR_BAD_INPUT, "%s holds no commit; name the older revision first", range);
    return NULL;
}

// Takes the first of `parents` (hashes between spaces) that is among `later`, the descendants of
// `oldest`. NULL if `oldest` itself comes first.
static Revision *take_parent(GHashTable *later, char *parents, const char *oldest) {
    for (const char *hash; (hash = strsep(&parents, " ")) && strcmp(hash, oldest) != 0;) {
        void *parent;
        if (g_hash_table_steal_extended(later, hash, NULL, &parent)) return parent;
    }
    return NULL;
}

// This walks back from `newest` by itself. If `oldest` came in through a merge, git's
// --first-parent would walk past it.
GPtrArray *revisions_descending(const char *checkout, const char *oldest, const char *newest,
                                const Suite *suite, GError **error) {
    g_autofree char *range = g_strconcat(oldest, "..", newest, NULL);
    const char *words[] = {"rev-list", "--ancestry-path", "--parents", range, "--", NULL};
    g_autofree char *graph = git_output(checkout, words, error);
    if (!graph) return NULL;
    GPtrArray *line = list_revisions(checkout, "--ancestry-path", range, suite, error);
    if (!line) return NULL;
    g_autoptr(GHashTable) parents = g_hash_table_new(g_str_hash, g_str_equal);
    for (char *rest = graph, *row; (row = strsep(&rest, "\n"));) {
        char *hash = strsep(&row, " ");
        g_hash_table_insert(parents, hash, row);
    }
    g_autoptr(GHashTable) later =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)revision_free);
    while (line->len) {
        Revision *revision = g_ptr_array_steal_index(line, line->len - 1);
        g_hash_table_insert(later, (void *)revision->commit.hash, revision);
    }
    g_autofree char *start = g_strdup(newest);
    GQueue path = G_QUEUE_INIT;
    for (Revision *step = take_parent(later, start, oldest); step;
         step = take_parent(later, g_hash_table_lookup(parents, step->commit.hash), oldest))
        g_queue_push_head(&path, step);
    while (path.length) g_ptr_array_add(line, g_queue_pop_head(&path));
    return line;
}

const Result *revision_first_failure(const Revision *revision) {
    for (guint b = 0; b < revision->outcome_count; b++) {
        const BenchmarkOutcome *whole = &revision->outcomes[b];
        if (!outcome_succeeded(whole)) return whole->results;
        for (guint i = 0; i < outcome_part_count(whole); i++) {
            const BenchmarkOutcome *part = outcome_part(whole, i);
            if (!outcome_succeeded(part) && benchmark_is_chosen(part->benchmark))
                return part->results;
        }
    }
    return NULL;
}

bool revision_was_built(const Revision *revision) {
    for (guint i = 0; i < revision->outcome_count; i++)
        if (revision->outcomes[i].state == OUTCOME_FRESH) return true;
    return false;
}
