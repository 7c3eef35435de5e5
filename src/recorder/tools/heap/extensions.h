// The functions that the known allocators have beyond the standard ones.
#pragma once

#include "recorder/tools/common/modules.h"

// Hooks those of the module's allocator. The standard functions must have their hooks already,
// since many extensions are only other names for them. The caller holds the recorder's lock.
void extensions_hook(const Module *module);
