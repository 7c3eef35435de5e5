#include "symbols/vmlinux.h"

#include "symbols/debug_search.h"
#include "symbols/elf_file.h"

#include <glob.h>
#include <string.h>

static void add_matches(GPtrArray *paths, const char *folder, const char *pattern) {
    g_autofree char *whole = g_build_filename(folder, pattern, NULL);
    glob_t found = {0};
    glob(whole, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) g_ptr_array_add(paths, g_strdup(found.gl_pathv[i]));
    globfree(&found);
}

// Those that are sure to have debug information come first.
static GPtrArray *candidates_for(const char *build_id) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) roots = debug_search_roots();
    for (char **root = roots; *root; root++) {
        g_ptr_array_add(
            paths, g_strdup_printf("%s/.build-id/%.2s/%s.debug", *root, build_id, build_id + 2));
        add_matches(paths, *root, "vmlinux*");
        add_matches(paths, *root, "boot/vmlinux*");
        add_matches(paths, *root, "lib/modules/*/vmlinux");
    }
    add_matches(paths, "/lib/modules", "*/build/vmlinux");
    add_matches(paths, "/boot", "vmlinux*");
    g_ptr_array_add(paths, g_strdup("vmlinux"));
    g_ptr_array_add(paths, elf_file_perf_cache_path(build_id, "elf"));
    return paths;
}

// 0 if there is none.
static uint64_t symbol_address(Elf *elf, const char *name) {
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(elf, ".symtab", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
        if (g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0)
            return symbol.st_value;
    return 0;
}

static uint64_t anchor_in(const char *path, const char *build_id, const char *anchor) {
    Elf *elf = elf_file_open(path);
    g_autofree char *found = elf ? elf_file_build_id(elf) : NULL;
    uint64_t address = g_strcmp0(found, build_id) == 0 ? symbol_address(elf, anchor) : 0;
    elf_end(elf);
    return address;
}

char *vmlinux_find(const char *build_id, const char *anchor, uint64_t *anchor_address) {
    if (strlen(build_id) < 2) return NULL;
    g_autoptr(GPtrArray) paths = candidates_for(build_id);
    for (guint i = 0; i < paths->len; i++)
        if ((*anchor_address = anchor_in(paths->pdata[i], build_id, anchor)))
            return g_strdup(paths->pdata[i]);
    return NULL;
}
