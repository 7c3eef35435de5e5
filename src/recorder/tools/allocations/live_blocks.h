// The blocks that have been allocated and not freed, by their start. All of this needs the
// accounts' lock.
#pragma once

#include "recorder/tools/allocations/state.h"

void live_blocks_init(void);
void live_blocks_clear(void);

// No other may have the same start.
void live_blocks_add(const Block *block);
// Removes it, and returns false if there is none.
bool live_blocks_take(GuestAddress start, Block *block);
const Block *live_blocks_find(GuestAddress start); // or NULL
