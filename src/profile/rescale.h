// Multiplies what a profile holds, once it is filled and before profile/finish.h.
#pragma once

#include "profile/profile.h"

// Gives the event a new total. Its sites and its paths still add up to that exactly.
void profile_rescale_event(Profile *profile, uint32_t event, uint64_t total);

// Scales the counts that are no event's: of calls, branches, patterns and contended lines.
void profile_rescale_counts(Profile *profile, double factor);
