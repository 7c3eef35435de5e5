#include "collect/objects/range_map.h"

#include "base/numbers.h"

// A key is the range's end, so the first key above an address is the only one that can hold it.
static int compare_ends(const void *left, const void *right, G_GNUC_UNUSED void *data) {
    uint64_t a = GPOINTER_TO_SIZE(left), b = GPOINTER_TO_SIZE(right);
    return COMPARE(a, b);
}

RangeMap *range_map_new(void) {
    return g_tree_new_full(compare_ends, NULL, NULL, g_free);
}

static void insert(RangeMap *map, ValuedRange range) {
    if (range.start < range.end)
        g_tree_insert(map, GSIZE_TO_POINTER(range.end), g_memdup2(&range, sizeof range));
}

static const ValuedRange *first_ending_above(RangeMap *map, uint64_t address) {
    GTreeNode *node = g_tree_upper_bound(map, GSIZE_TO_POINTER(address));
    return node ? g_tree_node_value(node) : NULL;
}

void range_map_add_all(RangeMap *to, RangeMap *from) {
    for (GTreeNode *node = g_tree_node_first(from); node; node = g_tree_node_next(node))
        range_map_set(to, *(const ValuedRange *)g_tree_node_value(node));
}

void range_map_clear(RangeMap *map, uint64_t start, uint64_t end) {
    for (const ValuedRange *found;
         start < end && (found = first_ending_above(map, start)) && found->start < end;) {
        ValuedRange old = *found;
        g_tree_remove(map, GSIZE_TO_POINTER(old.end));
        insert(map, (ValuedRange){old.start, start, old.value, old.detail});
        insert(map, (ValuedRange){end, old.end, old.value, old.detail});
    }
}

void range_map_set(RangeMap *map, ValuedRange range) {
    range_map_clear(map, range.start, range.end);
    insert(map, range);
}

const ValuedRange *range_map_find(RangeMap *map, uint64_t address) {
    const ValuedRange *range = first_ending_above(map, address);
    return range && range->start <= address ? range : NULL;
}
