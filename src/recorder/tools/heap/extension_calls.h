// Handlers for the extensions that do more or less than calls_replace. The data of each is its
// AllocatorFunction. Each leaves a block that is not in the checker's heap to the function itself.
#pragma once

#include "recorder/core/hooks.h"

// As calls_replace, but it never gives a new block in place of the allocator.
HookHandler extension_takes_block;

// strdup, or with a size, strndup.
HookHandler extension_duplicates;
// Returns the block if it has the size already, and else NULL.
HookHandler extension_expands;
// Resizes the block that its first argument points to, and returns an errno.
HookHandler extension_resizes_through;
// Frees the block, and stores its size through the second argument.
HookHandler extension_frees_and_measures;
// A realloc into the allocator's own memory: it makes the new block, which gets the old contents.
HookHandler extension_moves;

// The usable size that a request would get, which here is the size asked for.
HookHandler extension_rounds;
// Questions about a block, to which the answer is yes, or no.
HookHandler extension_affirms, extension_denies;

// Gives blocks from the allocator's own memory, or makes a heap that does.
HookHandler extension_uses_own_memory;

HookHandler glibc_mallinfo, glibc_mallinfo2;
HookHandler jemalloc_mallocx, jemalloc_mallctl;
// Setting the thread's default heap, asking for it, and asking about a block's heap.
HookHandler mimalloc_sets_heap, mimalloc_gets_heap, mimalloc_heap_contains, mimalloc_heap_of;
