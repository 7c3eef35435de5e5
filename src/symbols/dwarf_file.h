// The DWARF of one ELF file, open in libdw, together with its *supplement*: the file into which dwz
// has moved what several debug files had in common.
#pragma once

#include "symbols/debug_search.h"
#include "symbols/dwarf_sections.h"

typedef struct DwarfFile {
    DwarfSections sections;
    DwarfView view;

    // Private.
    struct DwarfFile *supplement;
    Elf *own_elf;
} DwarfFile;

// `elf`, which is at `path`, must outlive the result. NULL if it has no DWARF; and with a warning,
// if that cannot be read.
DwarfFile *dwarf_file_open(const DebugOwner *owner, Elf *elf, const char *path);
void dwarf_file_free(DwarfFile *file);
