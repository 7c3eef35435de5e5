#include "symbols/eh_frame.h"

#include "symbols/elf_file.h"
#include "symbols/symbol.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

// The parts of a DW_EH_PE_ encoding: how large a pointer is, and what it is relative to.
enum { ENCODING_SIZE_MASK = 0x07, ENCODING_BASE_MASK = 0x70 };

// The size of a pointer in this encoding, or 0 for those that compilers do not use for code.
static size_t encoded_size(unsigned encoding, const unsigned char *ident) {
    switch (encoding & ENCODING_SIZE_MASK) {
    case DW_EH_PE_absptr:
        return ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    case DW_EH_PE_udata4:
        return 4;
    case DW_EH_PE_udata8:
        return 8;
    default:
        return 0;
    }
}

static uint64_t read_encoded(const uint8_t *bytes, unsigned encoding, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    value = GUINT64_FROM_LE(value);
    return size == 4 && (encoding & DW_EH_PE_signed) ? (uint64_t)(int32_t)value : value;
}

// Each letter of the augmentation has its data in turn; that of 'R' is the encoding of addresses.
static unsigned address_encoding(const Dwarf_CIE *cie, const unsigned char *ident) {
    if (cie->augmentation[0] != 'z') return DW_EH_PE_absptr;
    size_t at = 0;
    for (const char *letter = cie->augmentation + 1; *letter && at < cie->augmentation_data_size;
         letter++) {
        if (*letter == 'R') return cie->augmentation_data[at];
        if (*letter == 'P') at += 1 + encoded_size(cie->augmentation_data[at], ident);
        if (*letter == 'L') at++;
    }
    return DW_EH_PE_absptr;
}

void eh_frame_add_functions(Elf *elf, GArray *symbols) {
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_file_section(elf, ".eh_frame", &header), NULL);
    const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
    if (!data || !ident || ident[EI_DATA] != ELFDATA2LSB) return;
    Dwarf_CFI_Entry entry, common;
    Dwarf_Off next, unused;
    for (Dwarf_Off at = 0; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0; at = next) {
        if (dwarf_cfi_cie_p(&entry) ||
            dwarf_next_cfi(ident, data, true, entry.fde.CIE_pointer, &unused, &common) != 0 ||
            !dwarf_cfi_cie_p(&common))
            continue;
        unsigned encoding = address_encoding(&common.cie, ident);
        size_t size = encoded_size(encoding, ident);
        if (!size || (size_t)(entry.fde.end - entry.fde.start) < 2 * size) continue;
        Symbol symbol = {read_encoded(entry.fde.start, encoding, size), .kind = SYMBOL_UNNAMED};
        if ((encoding & ENCODING_BASE_MASK) == DW_EH_PE_pcrel)
            symbol.start += header.sh_addr + (uint64_t)(entry.fde.start - (uint8_t *)data->d_buf);
        symbol.end = symbol.start + read_encoded(entry.fde.start + size, encoding, size);
        if (symbol.end > symbol.start) g_array_append_val(symbols, symbol);
    }
}
