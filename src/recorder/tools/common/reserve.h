// Address space for a tool's tables. Handlers of hooks cannot map memory, so each table gets
// room for its limit at the start, and takes memory only as it grows.
#pragma once

#include "recorder/core/guest_memory.h"

// Both need the recorder's lock, and end the run if there is no room.
void *reserve(size_t size_bytes);
void reserve_at(GuestAddress address, size_t size_bytes, unsigned mapping_flags);

// Zeroes memory, and gives back the pages that lie wholly within it.
void reserve_clear(void *memory, size_t size_bytes);
