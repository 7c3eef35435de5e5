// Decides what becomes of each allocator in the program. Replacing only some of an allocator's
// functions would corrupt the program, since the others would be handed blocks that are not theirs.
//
// - A known allocator is replaced whole, with the extensions of extensions.c. Those that manage its
//   own heaps or arenas still run, and give blocks from its own memory. So every function that
//   takes a block asks whose it is, and leaves the allocator's own to the allocator's code.
// - Any other is left in place, and observed.c watches it. So are a program's own C++ operators.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/tools/common/modules.h"
#include "recorder/tools/heap/protocol.h"

// Sets the module's `allocator`, and hooks its functions. The caller holds the recorder's lock.
void allocators_hook(const Module *module);

// The rest needs no lock.

HeapCoverage allocators_coverage(void);
// Coverage only gets worse.
void allocators_limit_coverage(HeapCoverage limit);

// Whether malloc, new and new[] can be told apart.
bool allocators_tell_families(void);

// Whether any of the frames, which may be HeapFrames, is known to be in a replaced allocator's own
// code. What that takes for itself is none of the program's business.
bool allocators_made_call(const GuestAddress *frames, unsigned count);

// From now on, new blocks come from the replaced allocator's own memory, because the program has
// asked it for something that only it can do with them.
void allocators_hand_over(void);

// These are about the function at whose entry the thread is.

// Whether its own code must give new blocks, after a hand-over.
bool allocators_leave_new_blocks(const Thread *thread);
// Whether its own code must get this block, which is not in the checker's heap.
bool allocators_claim_block(const Thread *thread, GuestAddress block);
// Whether its realloc to no bytes gives a block, as against freeing one.
bool allocators_keep_empty_blocks(const Thread *thread);
