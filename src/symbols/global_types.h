// The types of a binary's global and static variables, by address.
#pragma once

#include "symbols/data_types.h"

typedef struct GlobalTypes GlobalTypes;

// It looks in the compilation unit of this entry first. For a variable that is defined elsewhere it
// then reads the others, as far as the first 16 MiB of them.
GlobalTypes *global_types_new(Dwarf_Die *near);
void global_types_free(GlobalTypes *globals);

// The place's `array` is the variable's name. False if no variable holds the address.
bool global_types_find(GlobalTypes *globals, uint64_t address, DataPlace *place);
