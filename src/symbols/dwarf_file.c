#include "symbols/dwarf_file.h"

#include "symbols/debuginfod.h"
#include "symbols/elf_file.h"

static DwarfFile *dwarf_file_new(Elf *elf) {
    GElf_Ehdr header = {0};
    gelf_getehdr(elf, &header);
    DwarfFile *file = g_new0(DwarfFile, 1);
    file->sections = dwarf_sections_read(elf, false);
    if (!file->sections.problem)
        file->view = dwarf_view_open(&file->sections.bytes, header.e_machine);
    return file;
}

void dwarf_file_free(DwarfFile *file) {
    dwarf_view_clear(&file->view);
    dwarf_sections_clear(&file->sections);
    g_clear_pointer(&file->supplement, dwarf_file_free);
    elf_end(file->own_elf);
    g_free(file);
}

// DWARF 5's .debug_sup, in both files, has a version, a flag, the supplement's name and a checksum.
// Returns the checksum in hexadecimal, or NULL.
static char *read_standard_link(const DwarfFile *file, const char **name) {
    ByteCursor link = cursor_after(file->sections.bytes.of[SECTION_SUP], 3, 1);
    *name = cursor_text(&link);
    ByteCursor checksum = cursor_part(&link, cursor_varint(&link), 1);
    return elf_build_id_text(checksum.at, cursor_left(&checksum));
}

// The same for either kind of link. GNU's has the name and then the build id.
static char *read_link(const DwarfFile *file, Elf *elf, const char **name) {
    GElf_Shdr header;
    const Elf_Data *data = elf_rawdata(elf_file_section(elf, ".gnu_debugaltlink", &header), NULL);
    if (!data || !data->d_buf) return read_standard_link(file, name);
    ByteCursor link = cursor_over(data->d_buf, data->d_size);
    *name = cursor_text(&link);
    return elf_build_id_text(link.at, cursor_left(&link));
}

static DwarfFile *open_supplement(const char *path, const char *id) {
    Elf *elf = path ? elf_file_open(path) : NULL;
    if (!elf) return NULL;
    DwarfFile *file = dwarf_file_new(elf);
    file->own_elf = elf;
    const char *name;
    g_autofree char *found = elf_file_build_id(elf) ?: read_standard_link(file, &name);
    if (file->view.dwarf && g_strcmp0(found, id) == 0) return file;
    dwarf_file_free(file);
    return NULL;
}

static void add_supplement(DwarfFile *file, const DebugOwner *owner, Elf *elf, const char *path) {
    const char *name;
    g_autofree char *id = read_link(file, elf, &name);
    if (!id) return;
    g_autoptr(GPtrArray) paths = debug_search_supplement_paths(owner, path, name, id);
    for (guint i = 0; i < paths->len && !file->supplement; i++)
        file->supplement = open_supplement(paths->pdata[i], id);
    if (!file->supplement) {
        g_autofree char *download =
            debuginfod_fetch(DEBUGINFOD_DEBUG_FILE, id, owner->path, owner->warnings);
        file->supplement = open_supplement(download, id);
    }
    if (file->supplement)
        dwarf_setalt(file->view.dwarf, file->supplement->view.dwarf);
    else
        warnings_add(owner->warnings,
                     "%s lacks names of inlined functions: part of its debug information is in %s, "
                     "which is absent or of another build",
                     owner->path, name);
}

DwarfFile *dwarf_file_open(const DebugOwner *owner, Elf *elf, const char *path) {
    GElf_Shdr header;
    if (!elf_file_has_dwarf(elf) && !elf_file_section(elf, ".debug_frame", &header)) return NULL;
    DwarfFile *file = dwarf_file_new(elf);
    if (file->view.dwarf) {
        add_supplement(file, owner, elf, path);
        return file;
    }
    warnings_add(owner->warnings, "%s has no source lines: in %s, %s", owner->path, path,
                 file->sections.problem ?: dwarf_errmsg(-1));
    dwarf_file_free(file);
    return NULL;
}
