#include "regress/revision_pair.h"

#include "base/error.h"
#include "history/git.h"
#include "regress/checkout.h"

#include <string.h>

#define MERGE_BASE_MARK "..."

// The arguments, with HEAD in the place of a name that was left out.
typedef struct {
    const char *base, *head;
    bool wants_merge_base, names_head;
} PairNames;

static bool read_names(const RevisionChoice *choice, GStringChunk *texts, PairNames *names,
                       GError **error) {
    guint count = g_strv_length((char **)choice->names);
    if (count > 2 || (count == 0 && !choice->wants_working_tree))
        return error_set(error, ERROR_BAD_INPUT,
                         "compare needs one or two git revisions, as in 'misscope compare main', "
                         "or --working-tree");
    const char *base = count ? choice->names[0] : "", *head = count == 2 ? choice->names[1] : "";
    const char *mark = count == 1 ? strstr(base, MERGE_BASE_MARK) : NULL;
    if (mark) head = mark + strlen(MERGE_BASE_MARK);
    size_t base_length = mark ? (size_t)(mark - base) : strlen(base);
    // A script whose variable was not set must not get a comparison of HEAD with itself.
    if ((count > 0 && !base_length && !(mark && *head)) || (count == 2 && !*head))
        return error_set(error, ERROR_BAD_INPUT, "the name of a revision is empty");
    *names = (PairNames){
        .base = base_length ? g_string_chunk_insert_len(texts, base, (gssize)base_length) : "HEAD",
        .head = *head ? head : "HEAD",
        .wants_merge_base = mark || (count == 1 && !choice->wants_working_tree),
        .names_head = *head != '\0',
    };
    return !choice->wants_working_tree || !names->names_head ||
           error_set(
               error, ERROR_BAD_INPUT,
               "--working-tree takes the place of the new revision, so name only the old one");
}

// Whether the history from `base` to either tip is cut off. A later common ancestor could then be
// missing from the clone. Git shows a commit at the cut as one with no parents.
static bool history_is_cut(const char *checkout, const char *base, const char *first,
                           const char *second, bool *is_cut, GError **error) {
    *is_cut = !base;
    if (!base || strcmp(base, first) == 0 || strcmp(base, second) == 0) return true;
    const char *words[] = {"rev-list", "--max-parents=0", first, second, "--not", base, "--", NULL};
    g_autofree char *ends = git_output(checkout, words, error);
    *is_cut = ends && *ends;
    return ends != NULL;
}

static bool move_to_merge_base(RevisionPair *pair, const char *checkout, const PairNames *names,
                               const Suite *suite, GError **error) {
    const char *tip = pair->base->commit.hash, *head = pair->head->commit.hash;
    g_autofree char *hash = NULL;
    bool is_shallow, is_cut = false;
    if (!git_optional_output(checkout, (const char *[]){"merge-base", tip, head, NULL}, &hash,
                             error) ||
        !git_check_shallow(checkout, &is_shallow, error) ||
        (is_shallow && !history_is_cut(checkout, hash, tip, head, &is_cut, error)))
        return false;
    if (is_cut)
        return error_set(error, ERROR_BAD_INPUT,
                         "this shallow clone has too little history to find the merge base of '%s' "
                         "and '%s'; " GIT_SHALLOW_REMEDY,
                         names->base, names->head);
    if (!hash)
        return error_set(error, ERROR_BAD_INPUT,
                         "'%s' and '%s' have no common ancestor; to compare exactly those two, run "
                         "'misscope compare %s %s'",
                         names->base, names->head, names->base, names->head);
    if (strcmp(hash, tip) == 0) return true;
    revision_free(pair->base);
    pair->base = revision_named(checkout, hash, suite, error);
    pair->merge_base_with = g_strdup(names->base);
    return pair->base != NULL;
}

static bool warn_if_diverged(RevisionPair *pair, const char *checkout, const char *name,
                             GError **error) {
    const char *words[] = {"merge-base", "--is-ancestor", pair->base->commit.hash, "HEAD", NULL};
    g_autofree char *is_ancestor = NULL;
    if (!git_optional_output(checkout, words, &is_ancestor, error)) return false;
    if (!is_ancestor)
        warnings_add(&pair->warnings,
                     "'%s' has commits that HEAD lacks, and their effects are part of this "
                     "comparison; write '%s" MERGE_BASE_MARK "' for the merge base",
                     name, name);
    return true;
}

static bool move_to_working_tree(RevisionPair *pair, const RevisionChoice *choice,
                                 const Suite *suite, GError **error) {
    g_autofree char *hash = checkout_snapshot(choice->checkout, error);
    if (!hash) return false;
    pair->head_is_working_tree = true;
    if (strcmp(hash, pair->head->commit.hash) == 0)
        warnings_add(&pair->warnings, "no tracked file differs from HEAD; a new file counts once "
                                      "'git add' has been given it");
    if (checkout_has_changes_in_submodule(choice->checkout))
        return error_set(error, ERROR_BAD_INPUT,
                         "a submodule has uncommitted changes, which cannot be built elsewhere; "
                         "commit or stash them within the submodule");
    revision_free(pair->head);
    pair->head = revision_named(choice->checkout, hash, suite, error);
    return pair->head != NULL;
}

static bool check_what_is_left_out(RevisionPair *pair, const RevisionChoice *choice,
                                   const PairNames *names, GError **error) {
    bool is_itself = strcmp(pair->base->commit.hash, pair->head->commit.hash) == 0;
    bool misses_changes =
        (is_itself || !names->names_head) && checkout_has_changes(choice->suite_path);
    if (is_itself && misses_changes)
        return error_set(error, ERROR_BAD_INPUT,
                         "this would compare a commit with itself, and leave out your uncommitted "
                         "changes; to measure those, run 'misscope compare --working-tree'");
    if (misses_changes) warnings_add(&pair->warnings, CHECKOUT_CHANGES_LEFT_OUT);
    if (is_itself && pair->merge_base_with)
        warnings_add(
            &pair->warnings,
            "'%s' has no commit that '%s' lacks, so it is compared with itself; to compare "
            "exactly those two, run 'misscope compare %s %s'",
            names->head, names->base, names->base, names->head);
    return true;
}

bool revision_pair_find(RevisionPair *pair, const RevisionChoice *choice, const Suite *suite,
                        GError **error) {
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    PairNames names = {0};
    const char *checkout = choice->checkout;
    if (!read_names(choice, texts, &names, error) ||
        !(pair->base = revision_named(checkout, names.base, suite, error)) ||
        !(pair->head = revision_named(checkout, names.head, suite, error)) ||
        (names.wants_merge_base && !move_to_merge_base(pair, checkout, &names, suite, error)))
        return false;
    if (!choice->wants_working_tree) return check_what_is_left_out(pair, choice, &names, error);
    return warn_if_diverged(pair, checkout, names.base, error) &&
           move_to_working_tree(pair, choice, suite, error);
}

void revision_pair_clear(RevisionPair *pair) {
    g_clear_pointer(&pair->base, revision_free);
    g_clear_pointer(&pair->head, revision_free);
    g_clear_pointer(&pair->merge_base_with, g_free);
    warnings_clear(&pair->warnings);
}
