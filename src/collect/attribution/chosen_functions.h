// Explains why a function that counting was restricted to never ran.
#pragma once

#include "base/warnings.h"
#include "collect/common/code_map.h"

// For each of the map's `chosen` names that never ran: a warning if there is such a function, and
// an error if it was inlined or there is none.
bool chosen_functions_check(CodeMap *map, char *const *chosen, Warnings *warnings, GError **error);
