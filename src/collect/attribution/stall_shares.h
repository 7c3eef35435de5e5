// Which instructions wait for memory, for the extensions that look closer only at those.
#pragma once

#include "profile/profile.h"

// For a profile that is being filled. By instruction: the share of all cycles that its cache and
// TLB misses cost, with a cycle more for each miss, since the estimate can hide misses entirely.
// NULL if the profile lacks those events. The caller frees it.
double *stall_shares(const Profile *profile);
