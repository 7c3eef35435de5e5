// The index of a .dwp package, which holds the .dwo files of a whole program. Their sections are
// joined end to end, and the index gives each unit's part of each. This reads GNU's version 2, for
// DWARF 4, and version 5 (section 7.3.5 of the DWARF 5 standard).
#pragma once

#include "symbols/dwarf_sections.h"

// Narrows the sections of a package to the parts of the unit with this id. False, with nothing
// changed, if the index lacks the unit or is damaged.
bool dwarf_package_select(SectionBytes *sections, uint64_t unit_id);
