// The last step in filling a profile: derives the costs that include callees, where they were not
// given.
#pragma once

#include "profile/profile.h"

// Derives calls and totals from paths, or totals from calls, and sets `has_paths` and `has_calls`.
void profile_finish(Profile *profile);
