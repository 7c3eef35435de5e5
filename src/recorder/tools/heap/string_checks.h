// Checks each call of a string routine by what it must read and write, as the C standard describes
// that. string_routines.h says why their instructions cannot be checked.
#pragma once

#include "recorder/tools/common/modules.h"

// Hooks the module's string routines. The caller holds the recorder's lock.
void string_checks_hook(const Module *module);
