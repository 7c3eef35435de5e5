// Decides what becomes of each allocator in the program. Replacing only some of an allocator's
// functions would corrupt the program, since the others would be handed blocks that are not theirs.
//
// - A known allocator is replaced whole, with the extensions of extensions.c. Those that manage its
//   own heaps or arenas still run, and give blocks from its own memory. So every function that
//   takes a block asks whose it is, and leaves the allocator's own to the allocator's code.
// - Any other is left in place, and observed.c watches it. So are a program's own C++ operators.
#pragma once

#include "recorder/tools/common/modules.h"

// Recognises the module's allocator, and hooks its functions. The caller holds the recorder's lock.
void allocator_hooks_add(const Module *module);
