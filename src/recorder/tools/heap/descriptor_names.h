// Says what an open file descriptor leads to, in the words of Valgrind's reports.
#pragma once

#include <stddef.h>

// Writes a file's path or a socket's addresses; for a pipe and its like, nothing. Returns the sort
// of descriptor, such as "AF_INET socket".
const char *descriptor_name(int fd, char *name, size_t size_bytes);
