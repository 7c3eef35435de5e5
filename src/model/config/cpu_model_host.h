// What this machine says of its processor, from which the `host` CPU model is made. /proc and /sys
// are looked for under `root`.
#pragma once

#include <glib.h>

// Where the user's own description of this machine is kept; it wins if it exists.
char *cpu_host_saved_path(void);

// The first processor's vendor, family and model, the last two in hexadecimal: AuthenticAMD-19-01.
char *cpu_host_identity(const char *root);

// A section of a model file for each cache that the kernel lists. Their values are not checked.
GStrv cpu_host_cache_sections(const char *root);

// The kernel's setting for transparent huge pages, as a value of page.transparent.
const char *cpu_host_transparent_pages(const char *root);
