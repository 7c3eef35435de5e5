// Source lines and inlined functions from DWARF, a compilation unit at a time.
#pragma once

#include "symbols/debug_info.h"
#include "symbols/debug_search.h"

#include <elfutils/libdw.h>

// From `elf`, which is at `path`; or NULL if that has no DWARF to read. The arguments must outlive
// the result, which adds to the owner's warnings as it finds parts that it cannot read.
DebugInfo *dwarf_info_new(const DebugOwner *owner, Elf *elf, const char *path);

// NULL if `info` is NULL, or does not come from DWARF.
Dwarf *dwarf_info_dwarf(DebugInfo *info);

// These give the entry of the unit that has this code, and that of the function whose code, with
// all that was inlined, has it.
bool dwarf_info_unit(DebugInfo *info, uint64_t address, Dwarf_Die *unit);
bool dwarf_info_function(DebugInfo *info, uint64_t address, Dwarf_Die *function);

// Their entries may be in a unit that was split off, whose base address and files libdw does not
// know. So these three stand in for its own functions.

typedef struct {
    uint64_t start, end;
} CodeRange;

// As dwarf_ranges(): an array of CodeRange, which the caller frees.
GArray *dwarf_info_ranges(DebugInfo *info, Dwarf_Die *die);

// The offset and the base for the first call of dwarf_getlocations().
ptrdiff_t dwarf_info_first_location(DebugInfo *info, const Dwarf_Attribute *location,
                                    Dwarf_Addr *base);

// As dwarf_decl_file().
const char *dwarf_info_declaring_file(DebugInfo *info, Dwarf_Die *die);
