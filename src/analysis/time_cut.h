// Cuts a profile down to a part of its run, so that every view shows that part alone.
#pragma once

#include "profile/profile.h"

// `ranges` is as in time_ranges.h. Afterwards the profile's costs and totals are those of the part,
// its notes say which part that is, and it has no timeline. After an error it can only be freed.
bool profile_cut_to_time(Profile *profile, const char *ranges, GError **error);
