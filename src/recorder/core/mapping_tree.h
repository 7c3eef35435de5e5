// The search tree behind the address map: mappings that do not overlap, in the order of their
// addresses. A program may have hundreds of thousands, so each operation takes logarithmic time.
//
// It is a treap, which stays balanced by giving each node a random priority. Each node also sums up
// its subtree, so that a search for a flag or for room can pass over one that has none.
#pragma once

#include "recorder/core/address_map.h"

typedef struct {
    Mapping mapping;
    uint32_t left, right, priority; // nodes are named by their index, and 0 is none
    // Of its whole subtree.
    unsigned all_flags;
    GuestAddress lowest, highest;
    uint64_t widest_gap_bytes;
} MappingNode;

// It begins with only `nodes`, all zero, and `capacity` set. Its owner may move the nodes to a
// larger array, and sees to it that `used` + 1 is below `capacity` before an insertion.
typedef struct {
    MappingNode *nodes;
    uint32_t capacity, used; // `used` counts the free nodes too
    uint32_t root, first_free;
    uint64_t random;
} MappingTree;

// Its range must be free.
void mapping_tree_insert(MappingTree *tree, Mapping mapping);
// A mapping must start there.
void mapping_tree_remove(MappingTree *tree, GuestAddress start);

// These are as in address_map.h.
const Mapping *mapping_tree_next(const MappingTree *tree, GuestAddress address);
const Mapping *mapping_tree_next_with(const MappingTree *tree, GuestAddress address,
                                      unsigned flags);
unsigned mapping_tree_flags(const MappingTree *tree, GuestAddress start, GuestAddress end);
GuestAddress mapping_tree_find_room(const MappingTree *tree, GuestAddress floor,
                                    GuestAddress ceiling, uint64_t size_bytes, uint64_t alignment);
