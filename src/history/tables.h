// The SQL that makes the history's tables, which docs/internals/history-format.md describes.
#pragma once

enum { HISTORY_VERSION = 2 };

// Entry N turns a file of version N into one of the next version, and a blank file is version 0.
// New and old files so end with the very same tables. Never change an entry that was released.
extern const char *const history_upgrades[HISTORY_VERSION];

// Lets one connection read a file of version 1 as if it had been upgraded, without writing to it.
extern const char history_version_1_disguise[], history_version_1_undisguise[];
