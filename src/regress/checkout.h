// Looks at the user's own checkout: what it holds that no commit does, and how it may mislead them
// about what is measured. Nothing here changes its files, its index or any reference.
#pragma once

#include "regress/suite.h"

// Whether any of the suite's commands has this absolute path in it. A program there is the same for
// every revision, so nothing would ever seem to change.
bool checkout_is_named_in(const Suite *suite, const char *checkout);

// Whether any tracked file of the suite's repository, but the suite itself, has uncommitted
// changes.
bool checkout_has_changes(const char *suite_path);

#define CHECKOUT_CHANGES_LEFT_OUT                                                                  \
    "your uncommitted changes are left out; 'misscope compare --working-tree' measures them"

// Whether a tracked file within a submodule has uncommitted changes.
bool checkout_has_changes_in_submodule(const char *checkout);

// The hash of a commit that has the tracked files as they are now. That is HEAD if none differs.
// Otherwise it is a new child of HEAD, which no reference leads to, so git will prune it one day.
char *checkout_snapshot(const char *checkout, GError **error);
