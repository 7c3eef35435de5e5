// The live heap blocks of an address space, each with a value. A small block takes 8 bytes, in a
// sorted list for its page.
#pragma once

#include "collect/objects/range_map.h"

typedef struct {
    GHashTable *pages; // number -> GArray of the small blocks that start there
    RangeMap *large;
} BlockMap;

void block_map_init(BlockMap *map);
void block_map_clear(BlockMap *map);
void block_map_add_all(BlockMap *to, const BlockMap *from);

// It replaces a block with the same start. A small block may lie within a large one.
void block_map_add(BlockMap *map, ValuedRange block);

// These return false if there is no such block.
bool block_map_remove(BlockMap *map, uint64_t start, ValuedRange *removed);
bool block_map_find(const BlockMap *map, uint64_t address, ValuedRange *found);
