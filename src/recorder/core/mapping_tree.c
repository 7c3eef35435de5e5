#include "recorder/core/mapping_tree.h"

#include "recorder/core/numbers.h"

// Brings the node's summary up to date with those of its children, and returns its index.
static uint32_t sum_up(MappingNode *nodes, uint32_t index) {
    MappingNode *node = &nodes[index];
    const MappingNode *left = &nodes[node->left], *right = &nodes[node->right];
    node->all_flags = left->all_flags | node->mapping.flags | right->all_flags;
    node->lowest = node->left ? left->lowest : node->mapping.start;
    node->highest = node->right ? right->highest : node->mapping.end;
    uint64_t below = node->left ? node->mapping.start - left->highest : 0;
    uint64_t above = node->right ? right->lowest - node->mapping.end : 0;
    node->widest_gap_bytes =
        max_u64(max_u64(below, above), max_u64(left->widest_gap_bytes, right->widest_gap_bytes));
    return index;
}

// Divides a subtree into the mappings that start below the address, and the rest.
static void split(MappingNode *nodes, uint32_t index, GuestAddress address, uint32_t *lower,
                  uint32_t *upper) {
    MappingNode *node = &nodes[index];
    if (!index) {
        *lower = *upper = 0;
    } else if (node->mapping.start < address) {
        split(nodes, node->right, address, &node->right, upper);
        *lower = sum_up(nodes, index);
    } else {
        split(nodes, node->left, address, lower, &node->left);
        *upper = sum_up(nodes, index);
    }
}

// These three return the subtree's new root.
static uint32_t merge(MappingNode *nodes, uint32_t lower, uint32_t upper) {
    if (!lower || !upper) return lower | upper;
    if (nodes[lower].priority > nodes[upper].priority) {
        nodes[lower].right = merge(nodes, nodes[lower].right, upper);
        return sum_up(nodes, lower);
    }
    nodes[upper].left = merge(nodes, lower, nodes[upper].left);
    return sum_up(nodes, upper);
}

static uint32_t insert_below(MappingNode *nodes, uint32_t index, uint32_t added) {
    MappingNode *node = &nodes[index], *newcomer = &nodes[added];
    if (!index || newcomer->priority > node->priority) {
        split(nodes, index, newcomer->mapping.start, &newcomer->left, &newcomer->right);
        return sum_up(nodes, added);
    }
    uint32_t *child = newcomer->mapping.start < node->mapping.start ? &node->left : &node->right;
    *child = insert_below(nodes, *child, added);
    return sum_up(nodes, index);
}

static uint32_t remove_below(MappingTree *tree, uint32_t index, GuestAddress start) {
    MappingNode *node = &tree->nodes[index];
    if (node->mapping.start == start) {
        uint32_t children = merge(tree->nodes, node->left, node->right);
        node->left = tree->first_free;
        tree->first_free = index;
        return children;
    }
    uint32_t *child = start < node->mapping.start ? &node->left : &node->right;
    *child = remove_below(tree, *child, start);
    return sum_up(tree->nodes, index);
}

void mapping_tree_insert(MappingTree *tree, Mapping mapping) {
    uint32_t index = tree->first_free ? tree->first_free : ++tree->used;
    if (tree->first_free) tree->first_free = tree->nodes[index].left;
    tree->random = tree->random * 6364136223846793005 + 1442695040888963407; // Knuth's generator
    tree->nodes[index] = (MappingNode){mapping, .priority = (uint32_t)(tree->random >> 32)};
    tree->root = insert_below(tree->nodes, tree->root, index);
}

void mapping_tree_remove(MappingTree *tree, GuestAddress start) {
    tree->root = remove_below(tree, tree->root, start);
}

const Mapping *mapping_tree_next(const MappingTree *tree, GuestAddress address) {
    const Mapping *next = NULL;
    for (uint32_t index = tree->root; index;) {
        const MappingNode *node = &tree->nodes[index];
        if (node->mapping.end > address) next = &node->mapping;
        index = node->mapping.end > address ? node->left : node->right;
    }
    return next;
}

static const Mapping *next_with(const MappingNode *nodes, uint32_t index, GuestAddress address,
                                unsigned flags) {
    const MappingNode *node = &nodes[index];
    if (!(node->all_flags & flags) || node->highest <= address) return NULL;
    const Mapping *lower = next_with(nodes, node->left, address, flags);
    if (lower) return lower;
    if ((node->mapping.flags & flags) && node->mapping.end > address) return &node->mapping;
    return next_with(nodes, node->right, address, flags);
}

const Mapping *mapping_tree_next_with(const MappingTree *tree, GuestAddress address,
                                      unsigned flags) {
    return next_with(tree->nodes, tree->root, address, flags);
}

static unsigned flags_within(const MappingNode *nodes, uint32_t index, GuestAddress start,
                             GuestAddress end) {
    const MappingNode *node = &nodes[index];
    if (!index || node->highest <= start || node->lowest >= end) return 0;
    if (node->lowest >= start && node->highest <= end) return node->all_flags;
    bool overlaps = node->mapping.end > start && node->mapping.start < end;
    return flags_within(nodes, node->left, start, end) | (overlaps ? node->mapping.flags : 0) |
           flags_within(nodes, node->right, start, end);
}

unsigned mapping_tree_flags(const MappingTree *tree, GuestAddress start, GuestAddress end) {
    return flags_within(tree->nodes, tree->root, start, end);
}

// Searches [floor, ceiling), in which there are no mappings but those of this subtree.
static GuestAddress find_room(const MappingNode *nodes, uint32_t index, GuestAddress floor,
                              GuestAddress ceiling, uint64_t size_bytes, uint64_t alignment) {
    const MappingNode *node = &nodes[index];
    if (ceiling < floor || ceiling - floor < size_bytes) return 0;
    if (!index) {
        GuestAddress start = round_down(ceiling - size_bytes, alignment);
        return start >= floor ? start : 0;
    }
    // Without a wide enough gap, the whole subtree is as good as one mapping.
    bool is_solid = node->widest_gap_bytes < size_bytes;
    GuestAddress start = is_solid ? node->lowest : node->mapping.start;
    GuestAddress end = is_solid ? node->highest : node->mapping.end;
    GuestAddress above = find_room(nodes, is_solid ? 0 : node->right, max_u64(floor, end), ceiling,
                                   size_bytes, alignment);
    if (above) return above;
    return find_room(nodes, is_solid ? 0 : node->left, floor, min_u64(ceiling, start), size_bytes,
                     alignment);
}

GuestAddress mapping_tree_find_room(const MappingTree *tree, GuestAddress floor,
                                    GuestAddress ceiling, uint64_t size_bytes, uint64_t alignment) {
    return find_room(tree->nodes, tree->root, floor, ceiling, size_bytes, alignment);
}
