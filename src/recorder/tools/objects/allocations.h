// Reports the calls of malloc and its relatives. A hook at a function's entry sees the size, and
// one where it returns to sees the block.
#pragma once

#include "recorder/tools/common/modules.h"

// Returns whether the module has a malloc. The caller holds the recorder's lock.
bool allocations_hook(const Module *module);
