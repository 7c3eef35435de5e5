#include "recorder/tools/common/elf_view.h"

#include "recorder/core/address_map.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

// The part of the file, or NULL if it is not all there.
static const void *part(const ElfView *view, uint64_t offset, uint64_t size_bytes) {
    bool inside = offset <= view->size_bytes && size_bytes <= view->size_bytes - offset;
    return inside ? view->bytes + offset : NULL;
}

static const Elf64_Ehdr *header_of(const ElfView *view) {
    return (const Elf64_Ehdr *)view->bytes;
}

bool elf_view_open(ElfView *view, int fd) {
    struct stat file = {0};
    if (SYS(SYS_fstat, fd, &file) != 0 || !S_ISREG(file.st_mode) ||
        (size_t)file.st_size < sizeof(Elf64_Ehdr))
        return false;
    view->size_bytes = (size_t)file.st_size;
    view->bytes = recorder_map(view->size_bytes, PROT_NONE);
    if (!sys_failed(SYS(SYS_mmap, view->bytes, view->size_bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED,
                        fd, 0)) &&
        memcmp(view->bytes, ELFMAG, SELFMAG) == 0 && view->bytes[EI_CLASS] == ELFCLASS64)
        return true;
    elf_view_close(view);
    return false;
}

void elf_view_close(ElfView *view) {
    recorder_unmap((void *)view->bytes, view->size_bytes);
    *view = (ElfView){0};
}

bool elf_view_locate(const ElfView *view, uint64_t file_offset, AddressRange *range,
                     uint64_t *bias) {
    const Elf64_Ehdr *header = header_of(view);
    const Elf64_Phdr *segments = part(view, header->e_phoff, header->e_phnum * sizeof *segments);
    for (unsigned i = 0; segments && i < header->e_phnum; i++) {
        const Elf64_Phdr *segment = &segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
            round_down(segment->p_offset, arch_page_bytes()) != file_offset)
            continue;
        *bias = range->start - round_down(segment->p_vaddr, arch_page_bytes());
        range->end = min_u64(range->end, *bias + segment->p_vaddr + segment->p_filesz);
        return range->start < range->end;
    }
    return false;
}

static const Elf64_Shdr *section_header(const ElfView *view, unsigned index) {
    const Elf64_Ehdr *header = header_of(view);
    if (index >= header->e_shnum) return NULL;
    return part(view, header->e_shoff + index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr));
}

static ElfSection contents(const ElfView *view, const Elf64_Shdr *header) {
    const uint8_t *bytes = header && header->sh_type != SHT_NOBITS
                               ? part(view, header->sh_offset, header->sh_size)
                               : NULL;
    return bytes ? (ElfSection){bytes, header->sh_size, header->sh_addr} : (ElfSection){0};
}

static bool has_text_at(ElfSection strings, uint64_t offset, const char *text) {
    size_t size_bytes = strlen(text) + 1;
    return strings.bytes && offset + size_bytes <= strings.size_bytes &&
           memcmp(strings.bytes + offset, text, size_bytes) == 0;
}

ElfSection elf_view_section(const ElfView *view, const char *name) {
    ElfSection names = contents(view, section_header(view, header_of(view)->e_shstrndx));
    const Elf64_Shdr *header;
    for (unsigned i = 0; (header = section_header(view, i)); i++)
        if (has_text_at(names, header->sh_name, name)) break;
    return contents(view, header);
}

bool elf_view_is_static(const ElfView *view) {
    return !elf_view_section(view, ".interp").bytes &&
           !elf_view_section(view, ".gnu.version_r").bytes;
}

AddressRange elf_view_extent(const ElfView *view) {
    const Elf64_Ehdr *header = header_of(view);
    const Elf64_Phdr *segments = part(view, header->e_phoff, header->e_phnum * sizeof *segments);
    AddressRange extent = {UINT64_MAX, 0};
    for (unsigned i = 0; segments && i < header->e_phnum; i++) {
        if (segments[i].p_type != PT_LOAD) continue;
        extent.start = min_u64(extent.start, segments[i].p_vaddr);
        extent.end = max_u64(extent.end, segments[i].p_vaddr + segments[i].p_memsz);
    }
    return extent;
}

bool elf_view_is_program(const ElfView *view) {
    return header_of(view)->e_entry &&
           (elf_view_section(view, ".interp").bytes || elf_view_is_static(view));
}

ElfSection elf_view_symbols(const ElfView *view, bool only_exported) {
    return elf_view_section(view, only_exported ? ".dynsym" : ".symtab");
}

// A file may have a million symbols, so most are turned away by their first four bytes.
enum { FILTER_BITS = 12 };

typedef struct {
    NameTable names;
    ElfSymbol *found;
    bool takes_locals;
    bool filter[1 << FILTER_BITS];
} SymbolSearch;

static unsigned filter_index(const void *name) {
    uint32_t start;
    memcpy(&start, name, sizeof start);
    return start * 0x9e3779b1U >> (32 - FILTER_BITS);
}

static const char *row_name(NameTable names, size_t row) {
    return *(const char *const *)((const char *)names.rows + row * names.row_bytes);
}

static void search_table(const SymbolSearch *search, ElfSection table, ElfSection strings) {
    const Elf64_Sym *symbols = (const Elf64_Sym *)table.bytes;
    for (size_t i = 0; i < table.size_bytes / sizeof *symbols; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_name + 4UL > strings.size_bytes ||
            (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL && !search->takes_locals) ||
            !search->filter[filter_index(strings.bytes + symbol->st_name)])
            continue;
        bool is_resolver = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
        // Of two versions of a function, the IFUNC is the one in use.
        for (size_t row = 0; row < search->names.count; row++)
            if (!search->found[row].is_resolver &&
                has_text_at(strings, symbol->st_name, row_name(search->names, row)))
                search->found[row] = (ElfSymbol){symbol->st_value, is_resolver,
                                                 ELF64_ST_BIND(symbol->st_info) == STB_LOCAL};
    }
}

void elf_view_find(const ElfView *view, NameTable names, ElfSymbol *found) {
    SymbolSearch search = {names, found, .takes_locals = elf_view_is_static(view)};
    for (size_t row = 0; row < names.count; row++) {
        found[row] = (ElfSymbol){0};
        search.filter[filter_index(row_name(names, row))] = true;
    }
    const Elf64_Shdr *header;
    for (unsigned i = 0; (header = section_header(view, i)); i++)
        if (header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM)
            search_table(&search, contents(view, header),
                         contents(view, section_header(view, header->sh_link)));
}

bool elf_view_soname(const ElfView *view, char *name, size_t size_bytes) {
    ElfSection entries = elf_view_section(view, ".dynamic"),
               names = elf_view_section(view, ".dynstr");
    Elf64_Dyn entry;
    for (size_t at = 0; at + sizeof entry <= entries.size_bytes; at += sizeof entry) {
        memcpy(&entry, entries.bytes + at, sizeof entry);
        if (entry.d_tag == DT_SONAME && entry.d_un.d_val < names.size_bytes)
            return memccpy(name, names.bytes + entry.d_un.d_val, 0,
                           min_u64(size_bytes, names.size_bytes - entry.d_un.d_val));
    }
    return false;
}
