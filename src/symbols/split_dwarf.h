// Split DWARF (-gsplit-dwarf). The binary keeps a *skeleton* of each unit, with its line table and
// its addresses. The unit's entries are in a .dwo file, or with all the others in a .dwp package.
#pragma once

#include "symbols/debug_search.h"
#include "symbols/dwarf_sections.h"
#include "symbols/range_list.h"

typedef struct SplitFiles SplitFiles;

// `skeletons` are the binary's sections, from the file at `debug_path`. All three arguments must
// outlive the result.
SplitFiles *split_files_new(const DebugOwner *owner, const char *debug_path,
                            const SectionBytes *skeletons);
void split_files_free(SplitFiles *files);

typedef struct {
    Dwarf_Die die;

    // Private.
    DwarfView view;
    ByteCursor entries, locations;
    RangeList lists; // from the start of the unit's lists
    uint8_t offset_bytes;
} SplitUnit;

// The unit that this is the skeleton of, which lives as long as `files`. NULL if it is no skeleton;
// and with a warning, if the unit cannot be found.
const SplitUnit *split_files_find(SplitFiles *files, Dwarf_Die *skeleton);

// The list of an entry's DW_AT_ranges. False if it has no such attribute.
bool split_unit_ranges(const SplitUnit *unit, Dwarf_Die *die, RangeList *list);

// The offset and the base with which dwarf_getlocations() must start on this attribute. By itself
// it starts from 0, which is also the answer where it needs no base.
ptrdiff_t split_unit_locations(const SplitUnit *unit, const Dwarf_Attribute *attribute,
                               Dwarf_Addr *base);
