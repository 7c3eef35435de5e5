// Tells whether a command may have failed for lack of disk space. Such a failure is no fault of the
// command, and must not be kept as its result.
//
// The disk need not still be full: a compiler or linker removes the file that it could not finish.
// So the question is whether the disk has room now for what the command wrote, and a margin.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// All that this process has written, with the children that it has waited for.
uint64_t disk_space_bytes_written(void);

// Fails, with an error for the user, if a command that wrote `written_bytes` may have run out of
// space in this folder.
bool disk_space_check(const char *folder, uint64_t written_bytes, GError **error);

// Fails if the user's quota is used up in this folder, where it briefly makes a file.
bool disk_space_check_quota(const char *folder, uint64_t written_bytes, GError **error);
