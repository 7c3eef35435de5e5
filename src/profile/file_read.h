// Opens a profile's own file, and fetches its parts on demand. Every id that is read is checked
// here, so that the rest of the program can follow ids without a test.
#pragma once

#include "profile/profile.h"

// Reads the small tables, and keeps the file open for the rest. Views use format/reader.h, which
// also knows other tools' files.
Profile *profile_open(const char *path, GError **error);

// Whether a file that begins with these bytes is one for profile_open() to judge.
bool profile_file_matches(const char *head, size_t size);
