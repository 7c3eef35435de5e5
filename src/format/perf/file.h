// Reads the perf.data of `perf record`, written to a file or to a pipe. See
// docs/internals/other-files.md.
#pragma once

#include "profile/profile.h"

bool perf_file_matches(const char *head, size_t size_bytes);
Profile *perf_file_read(const char *path, GError **error);

// The same from memory. `name` is for messages. `written_s` is when the recording ended, or 0; a
// binary with no build id that has changed since then is not the one that ran.
Profile *perf_file_parse(const uint8_t *bytes, size_t size_bytes, const char *name,
                         int64_t written_s, GError **error);
