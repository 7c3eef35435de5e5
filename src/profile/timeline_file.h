// A profile's timeline in its file, which docs/internals/profile-format.md describes.
#pragma once

#include "profile/database_writer.h"
#include "profile/timeline.h"

// Writes nothing for a profile without a timeline.
void timeline_write(DatabaseWriter *writer);

// Sets `*timeline`, unless the file has none. `row_counts` are those of the TimelineTables. Every
// number is checked. On failure, `problem` says what was found, or is left alone if SQLite has the
// error.
bool timeline_read(sqlite3 *database, const uint64_t row_counts[TIMELINE_TABLE_COUNT],
                   ProfileTimeline **timeline, const char **problem);
