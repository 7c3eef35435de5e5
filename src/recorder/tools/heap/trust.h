// Whether the blocks of an observed allocator (observed.h) can be judged. The allocator is trusted
// while nothing suggests that blocks also come or go by a function that is not watched. After that
// its blocks are only counted, since any report about them could be false. Trust never comes back.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/tools/heap/stacks.h"

bool trust_holds(void);

// The caller holds the heap's lock for these two.
void trust_note_block(void); // an observed allocator has given a block from its own memory
void trust_end_locked(void);

// These two take the heap's lock. The second also says that blocks will be missed.
void trust_end(void);
void trust_end_for_unseen_blocks(void);

// Whether the thread is in a trusted allocator's own code, which may use freed blocks. `stack` is
// the thread's, or 0 for a quick answer that may miss the allocator's own threads and destructors.
bool trusted_allocator_is_running(const Thread *thread, StackId stack);
