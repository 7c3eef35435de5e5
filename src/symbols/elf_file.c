#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

Elf *elf_file_map(int fd) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) == ELF_K_ELF && elf_cntl(elf, ELF_C_FDREAD) == 0) return elf;
    elf_end(elf);
    return NULL;
}

Elf *elf_file_open(const char *path) {
    // Merely opening a device can have effects.
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return NULL;
    Elf *elf = elf_file_map(fd);
    close(fd);
    return elf;
}

char *elf_build_id_text(const void *bytes, size_t size_bytes) {
    if (!size_bytes) return NULL;
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size_bytes; i++)
        g_string_append_printf(text, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(text, FALSE);
}

char *elf_file_build_id(Elf *elf) {
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return size > 0 ? elf_build_id_text(bytes, (size_t)size) : NULL;
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header) {
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0) return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS) continue;
        if (g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0) return section;
    }
    return NULL;
}

bool elf_file_has_dwarf(Elf *elf) {
    GElf_Shdr header;
    return elf_file_section(elf, ".debug_info", &header) ||
           elf_file_section(elf, ".zdebug_info", &header);
}

char *elf_file_perf_cache_path(const char *build_id, const char *name) {
    return g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), build_id,
                           build_id + 2, name);
}
