// Blocks that an allocator of the program's own hands out: those that it announces with Memcheck's
// client requests, and those that observed.c sees. This keeps the facts; the caller sets the marks.
// The caller holds the heap's lock.
#pragma once

#include "recorder/tools/heap/block_tree.h"

// Blocks of one kind do not overlap. A block may lie within one of a later kind, or within a block
// of the heap, which is then its *superblock*.
typedef enum {
    CLIENT_IN_POOL,
    CLIENT_MALLOCLIKE,
    CLIENT_IN_METAPOOL, // a pool whose blocks are themselves carved up
    CLIENT_OBSERVED,
    CLIENT_KIND_COUNT,
} ClientKind;

// The live ones.
extern BlockTree client_blocks[CLIENT_KIND_COUNT];

bool client_blocks_exist(void);

// `pool` is NULL, or heads the ring that the block joins.
TreeBlock *client_block_add(ClientKind kind, TreeBlock *pool, GuestAddress start,
                            uint64_t size_bytes, StackId stack);
// Gives NULL if no such block starts there.
TreeBlock *client_block_find(ClientKind kind, const TreeBlock *pool, GuestAddress start);
void client_block_move(TreeBlock *block, GuestAddress start, uint64_t size_bytes);
// With a stack, the block is remembered as freed until its place is used again.
void client_block_end(TreeBlock *block, StackId freed_at);

// The freed block that holds the address, or NULL.
const TreeBlock *client_block_freed(GuestAddress address);
// The memory has gone, or has a new use. Forgets the freed blocks that overlap it, and returns a
// range that holds both it and them.
AddressRange client_blocks_forget_freed(GuestAddress start, uint64_t size_bytes);

// Forgets all freed blocks of the kind, and lifts their marks.
void client_blocks_allow_freed(ClientKind kind);

// The live or freed block that holds the address or is close to it; or NULL.
const TreeBlock *client_block_nearest(GuestAddress address);
