// Opens ELF files, and finds their build ids and sections.
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

// Maps the file, which may be closed afterwards. NULL if it is not ELF.
Elf *elf_file_map(int fd);
// The same by its path. NULL also if it cannot be opened.
Elf *elf_file_open(const char *path);

// In hexadecimal, or NULL if there is none. The caller frees it.
char *elf_file_build_id(Elf *elf);
char *elf_build_id_text(const void *bytes, size_t size_bytes);

// Where `perf record` keeps its copy of a file that had samples. `name` is "elf", "debug", "vdso"
// or "kallsyms", and `build_id` has at least two digits. The caller frees it.
char *elf_file_perf_cache_path(const char *build_id, const char *name);

// The section with this name and with contents in the file, or NULL.
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);

bool elf_file_has_dwarf(Elf *elf);
