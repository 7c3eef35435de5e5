// For fuzzing a reader: whatever profile it accepts, every view must cope with.
#pragma once

#include "profile/profile.h"

// Makes each report, listing, tree, diff and export, and throws it away. Stops at the first error.
void run_every_view(Profile *profile);

static inline bool load_whole_profile(Profile *profile) {
    return profile_load(profile, PROFILE_EVERYTHING, profile_every_event(), profile->events.count,
                        NULL);
}
