// Files that people write or export. Errors are ERROR_BAD_INPUT, and leave the path to the caller.
#pragma once

#include <glib.h>

// UTF-8 with no byte-order mark and with \n at the ends of lines. The caller frees it.
char *text_file_decode(const char *bytes, size_t size_bytes, GError **error);

// The same from a file or a pipe.
char *text_file_read(const char *path, size_t most_bytes, GError **error);

// For a caller with messages of its own: the bytes as they are, and an errno or 0 in `cause`.
// Reading stops soon after `most_bytes`, so a longer result means that the file is too large.
GString *text_file_bytes(const char *path, size_t most_bytes, int *cause);

// The last lines of a log, as they are, from at most its last 4 KiB; or "". The caller frees it.
char *text_file_last_lines(const char *path, unsigned line_count);
