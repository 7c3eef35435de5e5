// Finds the kernel's own ELF file, which has its code and, with debug information, its lines.
#pragma once

#include <stdint.h>

// The path of a vmlinux that has this build id and the symbol `anchor`, or NULL; the caller frees
// it. `anchor_address` gets the symbol's address in the file. It is sought where distributions and
// perf put it, under the folders of MISSCOPE_DEBUG_PATH, and in the current folder.
char *vmlinux_find(const char *build_id, const char *anchor, uint64_t *anchor_address);
