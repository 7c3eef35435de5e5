// The two revisions that the arguments of `compare` stand for.
//
//     BASE                  HEAD, against its merge base with BASE
//     A B                   exactly those two
//     A...B                 B, against its merge base with A. A missing name is HEAD, as in git
//
// With the working tree as the new side, the old one is HEAD, or exactly BASE, or for `BASE...` the
// merge base of BASE and HEAD.
#pragma once

#include "regress/revision.h"

typedef struct {
    const char *checkout, *suite_path;
    char *const *names; // as typed; the list ends with NULL
    bool wants_working_tree;
} RevisionChoice;

typedef struct {
    Revision *base, *head;
    char
        *merge_base_with; // the name whose merge base `base` is, if that is another commit; or NULL
    bool head_is_working_tree;
    Warnings warnings; // about what the user may expect to be compared, and is not
} RevisionPair;

// It is an error if the two are the same while the checkout has uncommitted changes, since that
// comparison would pass whatever the changes do.
bool revision_pair_find(RevisionPair *pair, const RevisionChoice *choice, const Suite *suite,
                        GError **error);

void revision_pair_clear(RevisionPair *pair);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RevisionPair, revision_pair_clear)
