// The table of `diff`.
#pragma once

#include "analysis/diff.h"
#include "view/common/profile_view.h"

// Rows whose change is less than `min_percent` of the larger total are left out.
void profile_text_diff(const ProfileView *old, const ProfileView *new, const GArray *rows,
                       SortKeys keys);
