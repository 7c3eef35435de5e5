// Names the global variables of a run in which no tool reports the program's data objects. It knows
// the binaries of an address space from the code that has run there. For one caller at a time.
#pragma once

#include "collect/cachelines/line_table.h"
#include "collect/objects/inventory.h"

typedef struct Globals Globals;

Globals *globals_new(CodeMap *code);
void globals_free(Globals *globals);

// The block has run in this address space. It must outlive the Globals.
void globals_note_code(Globals *globals, uint32_t space, const Block *block);

// After the run. The object is one of globals_inventory(), or 0 if the address is in no binary.
LinePlace globals_find(Globals *globals, uint32_t space, uint64_t address);
Inventory *globals_inventory(const Globals *globals);
