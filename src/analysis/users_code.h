// Which lines of a profile are the user's. People cannot change a system header, so the cost of
// code that was inlined from one is charged to their line that called it. symbols/ownership.h tells
// the paths apart. The profile's locations must be loaded.
#pragma once

#include "profile/profile.h"

// False for an unknown file too.
bool file_is_users(const Profile *profile, uint32_t file);

// The innermost of this location and those that it was inlined at that is the user's; or 0.
uint32_t location_of_user(const Profile *profile, uint32_t location);

// For each location, the one that it is charged to: that of the user, or else the outermost, which
// is a line of the compiled function itself. The caller frees the array.
uint32_t *charged_locations(const Profile *profile);
