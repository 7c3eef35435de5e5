// An unknown allocator runs its own code on its own memory, so nothing here can corrupt it. This
// watches the calls of its standard functions, and their results.
//
// A result in the checker's heap means that it only wraps a replaced malloc, which checks the block
// already. Any other result becomes a client block. Those have no gaps around them, so their bounds
// are not checked. Leaks, double frees and uses after free are, but only while trust.h trusts the
// allocator.
#pragma once

#include "recorder/core/hooks.h"
#include "recorder/tools/common/modules.h"

// For the entry of a standard function, whose AllocatorFunction is the data.
HookHandler observed_call;

// For a library with an unknown malloc, after its standard functions have their hooks: ends the
// trust at any call of another function that it exports. The caller holds the recorder's lock.
void observed_watch_exports(const Module *module);

// In the architecture's allocator_scan.c: whether only the module's standard functions, and those
// that they call, use the variables of its allocator. It reads all of the module's code.
bool allocator_is_self_contained(const Module *module);
