// What makes two builds, or two outputs, the same.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *digest; // NULL if there is nothing at the path; the caller frees it
    uint64_t code_bytes, disk_bytes;
} BuildDigest;

// Of an ELF file, only what is loaded counts, since debug information and the build id record the
// flags themselves. Of a folder, its executables and shared libraries, or if it has none all files.
BuildDigest digest_build(const char *path);

// Of a program's output, without `own_path`, which differs between candidates, and without the
// lines that `ignored` (or NULL) matches. The caller frees it.
char *digest_output(const char *path, const char *own_path, const GRegex *ignored, GError **error);

// The same for output that is in memory.
char *digest_text(const char *text, size_t size_bytes, const char *own_path, const GRegex *ignored);
