// A result's *toolchain* is what decided it from outside the repository: compilers, other programs,
// libraries, and misscope itself. The history keeps it as a text with a line for each of these:
//
//     NAME <tab> IDENTITY <tab> VERSION
//
// The name is a command or a path. The identity changes whenever the thing does. The version is
// for people, and may be empty. An empty toolchain is one that was not recorded.
#pragma once

#include <glib.h>

// A table from each name to the rest of its line. It owns both.
GHashTable *toolchain_parts_new(void);
GHashTable *toolchain_parse(const char *toolchain);

// Equal tables give equal texts. The caller frees it.
char *toolchain_to_text(GHashTable *parts);

// What keeps results of the two from being compared, as in "cc: 12.2 → 13.1; libc.so.6 changed"; or
// NULL if nothing does. A name that only one has is no obstacle: it is a commit's own doing if the
// program begins to use a library. The caller frees it.
char *toolchain_difference(const char *old, const char *new);
