// Finds the ways in which the user's own checkout may mislead them about what is measured.
#pragma once

#include "regress/suite.h"

// Whether any of the suite's commands has this absolute path in it. A program there is the same for
// every revision, so nothing would ever seem to change.
bool checkout_is_named_in(const Suite *suite, const char *checkout);

// Whether any tracked file of the suite's repository, but the suite itself, has uncommitted
// changes.
bool checkout_has_changes(const char *suite_path);
