// Samples the blocks that the program allocates, and follows those until they are freed.
#pragma once

#include "recorder/tools/common/modules.h"

// Does nothing unless the module defines malloc.
void blocks_hook_allocator(const Module *module);
