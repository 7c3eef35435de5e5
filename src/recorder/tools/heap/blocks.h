// The checker's allocator, which puts blocks in the slots of slots.h. A freed block waits in a
// quarantine before its slot is used again, so that a use after free finds it still freed.
#pragma once

#include "recorder/tools/common/allocator_functions.h"
#include "recorder/tools/heap/slots.h"

void blocks_init(void);

// The caller holds the heap's lock for these.

// Makes now the system calls that new slots would need. Accesses far from any block are then
// missed.
void blocks_open_all(void);

// Returns 0 if there is no memory. `alignment` is a power of two. If `is_dirty` comes back true,
// the caller must zero the block: a stale pointer in it would hide a leak.
GuestAddress blocks_allocate(uint64_t size_bytes, uint64_t alignment, AllocatorFamily family,
                             StackId stack, bool *is_dirty);
void blocks_free(HeapSlot slot, StackId stack);
// As realloc does. What the block gains is zeroed.
GuestAddress blocks_resize(HeapSlot old, uint64_t size_bytes, uint64_t alignment,
                           AllocatorFamily family, StackId stack);
// Changes only the size of a live block. Returns false if its slot is too small.
bool blocks_set_size(HeapSlot slot, uint64_t size_bytes);

// With those that a child of fork has inherited. It needs no lock.
uint64_t blocks_live_bytes(void);

// The live or freed block that holds the address or is nearest to it. False if none is near.
bool blocks_nearest(GuestAddress address, HeapSlot *nearest);
