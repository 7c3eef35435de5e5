// Writes a profile's own file: one SQLite database, described in docs/internals/profile-format.md.
#pragma once

#include "profile/profile.h"

#define PROFILE_DEFAULT_PATH "misscope.prof"
#define PROFILE_PREVIOUS_SUFFIX ".old"

// Writes a finished profile. `path` holds a whole profile at every moment, the previous one or the
// new one, and the previous one is kept as `path`.old. The file is as private as the sources whose
// text it holds (base/atomic_file.h).
bool profile_write(const Profile *profile, const char *path, GError **error);
