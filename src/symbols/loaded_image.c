#include "symbols/loaded_image.h"

static void clear_segment(void *segment) {
    g_bytes_unref(((LoadedSegment *)segment)->bytes);
}

GArray *loaded_image_new(void) {
    GArray *image = g_array_new(FALSE, FALSE, sizeof(LoadedSegment));
    g_array_set_clear_func(image, clear_segment);
    return image;
}

static const LoadedSegment *segment_at(const GArray *image, uint64_t address) {
    for (guint i = 0; i < image->len; i++) {
        const LoadedSegment *segment = &g_array_index(image, LoadedSegment, i);
        if (address - segment->address < g_bytes_get_size(segment->bytes)) return segment;
    }
    return NULL;
}

ByteCursor loaded_image_at(const GArray *image, uint64_t address) {
    const LoadedSegment *segment = segment_at(image, address);
    if (!segment) return cursor_after(cursor_empty(), 1, 1);
    size_t size_bytes;
    const uint8_t *bytes = g_bytes_get_data(segment->bytes, &size_bytes);
    return cursor_after(cursor_over(bytes, size_bytes), address - segment->address, 1);
}

// Some linkers leave a pointer at 0, and give its value only in the relocation.
static void relocate(GArray *image, Elf_Scn *relocations) {
    Elf_Data *data = elf_getdata(relocations, NULL);
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(data, i, &entry); i++) {
        uint64_t type = GELF_R_TYPE(entry.r_info);
        if (type != R_X86_64_RELATIVE && type != R_AARCH64_RELATIVE) continue;
        const LoadedSegment *segment = segment_at(image, entry.r_offset);
        ByteCursor place = loaded_image_at(image, entry.r_offset);
        if (segment && segment->is_writable && cursor_left(&place) >= sizeof entry.r_addend)
            memcpy((void *)place.at, &entry.r_addend, sizeof entry.r_addend);
    }
}

GArray *loaded_image_of(Elf *elf) {
    GArray *image = loaded_image_new();
    size_t file_bytes = 0;
    const char *file = elf_rawfile(elf, &file_bytes);
    GElf_Phdr header;
    for (int i = 0; file && gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD || header.p_offset > file_bytes ||
            header.p_filesz > file_bytes - header.p_offset)
            continue;
        bool is_writable = header.p_flags & PF_W;
        GBytes *bytes = (is_writable ? g_bytes_new : g_bytes_new_static)(file + header.p_offset,
                                                                         header.p_filesz);
        g_array_append_vals(image, &(LoadedSegment){header.p_vaddr, bytes, is_writable}, 1);
    }
    GElf_Shdr about;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &about) && about.sh_type == SHT_RELA) relocate(image, section);
    return image;
}
