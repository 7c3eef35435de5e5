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

// Gives the entry of the unit that has this code, also where that was split off. libdw does not
// know such a unit's base address, so the lists of ranges and locations in it may read wrongly.
bool dwarf_info_unit(DebugInfo *info, uint64_t address, Dwarf_Die *unit);

// Gives the entry of the function whose code, with all that was inlined, has this address. For that
// same reason it gives none from a unit that was split off.
bool dwarf_info_function(DebugInfo *info, uint64_t address, Dwarf_Die *function);
