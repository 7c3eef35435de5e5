// Sends this address space's mappings and blocks to the host. Callers hold the recorder's lock.
#pragma once

#include "recorder/core/guest_memory.h"
#include "trace/definition.h"
#include "trace/record.h"

// A block's static facts, as the translator collects them.
typedef struct {
    BlockDefinition block;
    AccessDefinition accesses[BLOCK_MAX_ACCESSES];
    uint8_t instruction_bytes[BLOCK_MAX_INSTRUCTIONS];
    uint8_t code[BLOCK_MAX_BYTES];
} BlockFacts;

// Writes to this slot from now on: at the start, and in the child of a fork.
void definitions_open(uint32_t slot);
// Tells a SpawnEvent how many definitions a child of fork inherits.
void definitions_count(SpawnEvent *spawn);
// As ring_guard_all().
void definitions_guard_all(void);

// These return the mapping's number, or 0 if the host has no use for it.
uint32_t define_file_mapping(GuestAddress start, GuestAddress end, int fd, uint64_t file_offset);
uint32_t define_named_mapping(GuestAddress start, GuestAddress end, const char *name);

// Returns the block's id. A block with no mapping is put in anonymous memory.
uint32_t define_block(const BlockFacts *facts);
