// What this machine says of its processor, from which the `host` CPU model is made. /proc and /sys
// are looked for under `root`.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Where the user's own description of this machine is kept; it wins if it exists.
char *cpu_host_saved_path(void);

// The first processor's vendor, family and model, the last two in hexadecimal: AuthenticAMD-19-01.
char *cpu_host_identity(const char *root);

typedef struct {
    const char *section; // of a model file, such as "l1d"
    uint32_t bytes, ways;
} HostCache;

enum { HOST_MAX_CACHES = 6 }; // more than any processor has for one core

// The caches that the kernel lists, but for those that are too small to be true. Returns how many.
size_t cpu_host_caches(const char *root, HostCache caches[HOST_MAX_CACHES]);

// Whether these are the caches that QEMU makes up for a processor of which it knows no better.
bool cpu_host_caches_are_made_up(const HostCache *caches, size_t count);

// The kernel's setting for transparent huge pages, as a value of page.transparent.
const char *cpu_host_transparent_pages(const char *root);
