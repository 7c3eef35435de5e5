// The names under which people see a profile's functions: short, and distinct within the profile
// (base/distinct_names.h). Whatever a program reads, such as JSON or an export, has the full names.
#pragma once

#include "profile/profile.h"

// For the full name of any of the profile's functions. It gives that back if the profile
// `shows_full_names`. The text lives as long as the profile.
const char *profile_shown_symbol(const Profile *profile, const char *full);

// The same for one function, followed by its mark.
const char *profile_shown_name(const Profile *profile, uint32_t function);

// What tells a function from others of its binary that have the same full name, as static ones may:
// "@a.c", or if that is not enough its address, as "@0x1a40". Otherwise it is empty.
const char *profile_name_mark(const Profile *profile, uint32_t function);

// The short name, whether or not it is shown.
const char *profile_short_symbol(const Profile *profile, const char *full);
