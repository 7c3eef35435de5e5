// Where a command that records leaves its profile. /dev/null discards it.
#pragma once

#include "profile/profile.h"

// Before the run. `words` are the program's.
bool profile_output_check(const char *path, char **words, GError **error);

bool profile_output_save(Profile *profile, const char *path, bool omits_sources, GError **error);

// Prints what --json says of a recording, to standard error.
void profile_output_print_json(const Profile *profile, const char *path, bool has_paths,
                               int exit_status);
