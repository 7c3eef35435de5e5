// Finds the files that hold a binary's symbols and debug information, in the places where gdb
// looks. A file is taken only if its build id or checksum shows that it is of the same build.
#pragma once

#include "base/warnings.h"

#include <gelf.h>

// The binary whose files are sought. All that it points to must outlive what is found.
typedef struct {
    const char *path;
    const char *container; // the folder at which its process's "/" is seen from here; or NULL
    Warnings *warnings;    // for debug information that is there but cannot be used
} DebugOwner;

// All zero if nothing was found.
typedef struct {
    Elf *elf;
    char *path;  // NULL if it was within another file
    void *image; // the memory of such a one
} FoundElf;

void found_elf_clear(FoundElf *found);

// /usr/lib/debug and the other folders of debug files. The caller frees them.
GStrv debug_search_roots(void);

// The separate debug file of the binary `elf`: by its build id, its .gnu_debuglink or its name, or
// else from debuginfod.
FoundElf debug_search_separate(const DebugOwner *owner, Elf *elf);

// The small symbol table that Fedora and its kin leave, compressed, in a stripped binary.
FoundElf debug_search_mini(const DebugOwner *owner, Elf *elf);

// Where the file may be into which dwz moved what several debug files had in common. `referrer` is
// the path of the file that calls it `name`. The caller frees the paths.
GPtrArray *debug_search_supplement_paths(const DebugOwner *owner, const char *referrer,
                                         const char *name, const char *build_id);

// Where the binary's .dwp package may be. `debug_path` is that of the file with its DWARF.
GPtrArray *debug_search_package_paths(const DebugOwner *owner, const char *debug_path);

// Where the .dwo file `name` may be, which was compiled in `folder`. That may be NULL.
GPtrArray *debug_search_split_paths(const DebugOwner *owner, const char *folder, const char *name);
