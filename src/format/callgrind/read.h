// Reads Callgrind's text format, and the subset of it that Cachegrind writes. Other profilers
// export it too. A file has one or more parts, each with header lines and then body lines (body.h):
//
//     positions: instr line     what each line of costs begins with
//     events: Ir Dr             and what its other numbers count
//     fl=(1) main.c
//     fn=(1) main
//     0x401000 12 300 40
#pragma once

#include "profile/profile.h"

bool callgrind_matches(const char *head, size_t size_bytes);
Profile *callgrind_read(const char *path, GError **error);

// The same from memory. `name` is for messages.
Profile *callgrind_parse(const char *text, size_t size_bytes, const char *name, GError **error);
