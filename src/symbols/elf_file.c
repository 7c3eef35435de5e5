#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

Elf *elf_file_map(int fd) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) == ELF_K_ELF && elf_cntl(elf, ELF_C_FDREAD) == 0) return elf;
    elf_end(elf);
    return NULL;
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

static bool belongs(Elf *debug, const char *build_id, GElf_Word checksum) {
    if (build_id) {
        g_autofree char *found = elf_file_build_id(debug);
        return g_strcmp0(found, build_id) == 0;
    }
    size_t size;
    const char *bytes = elf_rawfile(debug, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

GStrv elf_file_debug_roots(void) {
    g_autofree char *joined = g_strjoin(":", "/usr/lib/debug", getenv("MISSCOPE_DEBUG_PATH"), NULL);
    return g_strsplit(joined, ":", 0);
}

char *elf_file_perf_cache_path(const char *build_id, const char *name) {
    return g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), build_id,
                           build_id + 2, name);
}

static GPtrArray *debug_candidates(const char *path, const char *build_id, const char *link) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *directory = g_path_get_dirname(path);
    g_auto(GStrv) roots = elf_file_debug_roots();
    for (char **root = roots; *root; root++) {
        if (build_id)
            g_ptr_array_add(paths, g_strdup_printf("%s/.build-id/%.2s/%s.debug", *root, build_id,
                                                   build_id + 2));
        if (link) g_ptr_array_add(paths, g_build_filename(*root, directory, link, NULL));
    }
    if (!link) return paths;
    g_ptr_array_add(paths, g_build_filename(directory, ".debug", link, NULL));
    g_ptr_array_add(paths, g_build_filename(directory, link, NULL));
    return paths;
}

Elf *elf_file_find_debug(Elf *elf, const char *path) {
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
    g_autofree char *build_id = elf_file_build_id(elf);
    g_autoptr(GPtrArray) candidates = debug_candidates(path, build_id, link);
    for (guint i = 0; i < candidates->len; i++) {
        int fd = open(candidates->pdata[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0) continue;
        Elf *debug = elf_file_map(fd);
        close(fd);
        if (debug && belongs(debug, build_id, checksum)) return debug;
        elf_end(debug);
    }
    return NULL;
}
