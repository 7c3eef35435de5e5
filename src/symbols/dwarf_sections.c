#include "symbols/dwarf_sections.h"

#include <stdio.h>
#include <zstd.h>

enum {
    COMPRESSED_BY_ZSTD = 2, // ELFCOMPRESS_ZSTD, which older C libraries lack
    MAX_NAME_BYTES = 32,
};

static const char *const names[SECTION_COUNT] = {
#define X(id, name) name,
    DWARF_SECTIONS(X)
#undef X
};

// SECTION_COUNT if it is none that is wanted. A package's index never has the suffix.
static DwarfSection section_named(const char *name, bool split) {
    if (!name || !(g_str_has_prefix(name, ".debug_") || g_str_has_prefix(name, ".zdebug_")))
        return SECTION_COUNT;
    const char *stem = strchr(name, '_') + 1;
    for (DwarfSection id = 0; id < SECTION_COUNT; id++) {
        const char *suffix = split && id != SECTION_CU_INDEX ? ".dwo" : "";
        if (g_str_has_prefix(stem, names[id]) && strcmp(stem + strlen(names[id]), suffix) == 0)
            return id;
    }
    return SECTION_COUNT;
}

// These two return what went wrong, or NULL.
static const char *unpack_zstd(DwarfSections *sections, Elf *elf, Elf_Scn *section,
                               uint64_t size_bytes, ByteCursor *bytes) {
    const Elf_Data *raw = elf_rawdata(section, NULL);
    size_t header_bytes = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!raw || raw->d_size < header_bytes) return "it is cut short";
    // A false size costs nothing: only the pages that zstd fills are touched.
    uint8_t *plain = g_try_malloc(MAX(size_bytes, 1));
    if (!plain) return "it is too large for this machine's memory";
    g_ptr_array_add(sections->unpacked, plain);
    size_t result = ZSTD_decompress(plain, size_bytes, (const char *)raw->d_buf + header_bytes,
                                    raw->d_size - header_bytes);
    if (ZSTD_isError(result)) return ZSTD_getErrorName(result);
    *bytes = cursor_over(plain, result);
    return NULL;
}

static const char *read_section(DwarfSections *sections, Elf *elf, Elf_Scn *section,
                                const GElf_Shdr *header, const char *name, ByteCursor *bytes) {
    if (header->sh_flags & SHF_COMPRESSED) {
        GElf_Chdr packing;
        if (gelf_getchdr(section, &packing) && packing.ch_type == COMPRESSED_BY_ZSTD)
            return unpack_zstd(sections, elf, section, packing.ch_size, bytes);
        if (elf_compress(section, 0, 0) < 0) return elf_errmsg(-1);
    } else if (g_str_has_prefix(name, ".z") && elf_compress_gnu(section, 0, 0) < 0) {
        return elf_errmsg(-1);
    }
    const Elf_Data *data = elf_getdata(section, NULL);
    if (!data) return elf_errmsg(-1);
    if (data->d_buf) *bytes = cursor_over(data->d_buf, data->d_size);
    return NULL;
}

// Of several sections with one name the last is kept. GCC writes a .dwo file's type units, each in
// a section of its own, before the unit that has the code.
DwarfSections dwarf_sections_read(Elf *elf, bool split) {
    DwarfSections sections = {.bytes.is_split = split,
                              .unpacked = g_ptr_array_new_with_free_func(g_free)};
    for (DwarfSection id = 0; id < SECTION_COUNT; id++) sections.bytes.of[id] = cursor_empty();
    size_t strings;
    if (elf_getshdrstrndx(elf, &strings) != 0) return sections;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS) continue;
        const char *name = elf_strptr(elf, strings, header.sh_name);
        DwarfSection id = section_named(name, split);
        if (id == SECTION_COUNT) continue;
        const char *why =
            read_section(&sections, elf, section, &header, name, &sections.bytes.of[id]);
        if (why && !sections.problem)
            sections.problem = g_strdup_printf("its section %s cannot be unpacked (%s)", name, why);
    }
    return sections;
}

void dwarf_sections_clear(DwarfSections *sections) {
    g_clear_pointer(&sections->unpacked, g_ptr_array_unref);
    g_clear_pointer(&sections->problem, g_free);
}

// Section 0 is ELF's empty one, and section 1 has the names.
enum { NAMES_INDEX = 1, FIRST_INDEX = 2 };

typedef struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[FIRST_INDEX + SECTION_COUNT];
    char names[FIRST_INDEX + SECTION_COUNT][MAX_NAME_BYTES];
} ViewImage;

// Each section of DWARF has one byte for now, since libelf gives no data for an empty one.
static ViewImage *image_new(bool split, uint16_t machine) {
    ViewImage *image = g_new0(ViewImage, 1);
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(ViewImage, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = G_N_ELEMENTS(image->sections),
        .e_shstrndx = NAMES_INDEX,
    };
    image->sections[NAMES_INDEX] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                                .sh_offset = offsetof(ViewImage, names),
                                                .sh_size = sizeof image->names};
    for (unsigned id = 0; id < SECTION_CU_INDEX; id++) {
        unsigned index = FIRST_INDEX + id;
        snprintf(image->names[index], MAX_NAME_BYTES, ".debug_%s%s", names[id],
                 split ? ".dwo" : "");
        image->sections[index] =
            (Elf64_Shdr){.sh_name = index * MAX_NAME_BYTES, .sh_type = SHT_PROGBITS, .sh_size = 1};
    }
    return image;
}

// Versions of libdw differ in which of a section's two descriptors they ask for.
static void set_contents(Elf_Scn *section, ByteCursor bytes) {
    Elf_Data *descriptors[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++) {
        g_assert(descriptors[i]);
        descriptors[i]->d_buf = (void *)bytes.at;
        descriptors[i]->d_size = cursor_left(&bytes);
    }
}

DwarfView dwarf_view_open(const SectionBytes *bytes, uint16_t machine) {
    elf_version(EV_CURRENT);
    DwarfView view = {.image = image_new(bytes->is_split, machine)};
    view.elf = elf_memory(view.image, sizeof(ViewImage));
    // libdw refuses a file without .debug_info, but a supplement may have nothing but strings. So
    // that section then keeps its one byte, which is too short to be a unit.
    for (unsigned id = 0; id < SECTION_CU_INDEX; id++)
        if (id != SECTION_INFO || cursor_left(&bytes->of[id]))
            set_contents(elf_getscn(view.elf, FIRST_INDEX + id), bytes->of[id]);
    view.dwarf = dwarf_begin_elf(view.elf, DWARF_C_READ, NULL);
    if (!view.dwarf) dwarf_view_clear(&view);
    return view;
}

void dwarf_view_clear(DwarfView *view) {
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    g_free(view->image);
    *view = (DwarfView){0};
}
