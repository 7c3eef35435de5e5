// Opens ELF files and finds their separate debug files, on this machine only.
#pragma once

#include <gelf.h>
#include <glib.h>

// Maps the file, which may be closed afterwards. NULL if it is not ELF.
Elf *elf_file_map(int fd);

// In hexadecimal, or NULL if there is none. The caller frees it.
char *elf_file_build_id(Elf *elf);
char *elf_build_id_text(const void *bytes, size_t size_bytes);

// /usr/lib/debug and the directories in MISSCOPE_DEBUG_PATH. The caller frees them.
GStrv elf_file_debug_roots(void);

// The debug file that belongs to the file at `path`, by build id or .gnu_debuglink; or NULL. It is
// sought under those, and beside the file.
Elf *elf_file_find_debug(Elf *elf, const char *path);

// Where `perf record` keeps its copy of a file that had samples. `name` is "elf", "vdso" or
// "kallsyms", and `build_id` has at least two digits. The caller frees it.
char *elf_file_perf_cache_path(const char *build_id, const char *name);

// The section with this name and with contents in the file, or NULL.
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);
