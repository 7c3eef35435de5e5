// The last step in filling a profile: derives the costs that include callees, where they were not
// given.
#pragma once

#include "profile/profile.h"

// Derives calls and totals from paths, or totals from calls, and sets `has_paths` and `has_calls`.
void profile_finish(Profile *profile);

// `rows` has, for each path, the row of the calls or totals that its cost counts towards. This sets
// it to 0 wherever a path above has the same row: under recursion, the outermost call holds the
// cost of all those within.
void profile_keep_outermost(const Profile *profile, uint32_t *rows, uint32_t row_count);
