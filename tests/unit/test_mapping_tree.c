// Holds the recorder's tree of mappings to a plain array with an entry for each address.
#include "recorder/core/mapping_tree.c" // NOLINT(bugprone-suspicious-include): the recorder is no library

#include <glib.h>

enum { ADDRESSES = 600, STEPS = 20000 };

static Mapping owners[ADDRESSES]; // with an end of 0 where nothing is mapped

static bool is_free(GuestAddress start, GuestAddress end) {
    for (GuestAddress at = start; at < end; at++)
        if (owners[at].end) return false;
    return true;
}

static void change(MappingTree *tree, GRand *random) {
    GuestAddress start = (uint64_t)g_rand_int_range(random, 1, ADDRESSES - 8);
    Mapping old = owners[start], added = {start, start + (uint64_t)g_rand_int_range(random, 1, 8),
                                          1U << g_rand_int_range(random, 0, 30), 0};
    if (old.end && g_rand_int_range(random, 0, 4) == 0) {
        mapping_tree_remove(tree, old.start);
        for (GuestAddress at = old.start; at < old.end; at++) owners[at] = (Mapping){0};
    } else if (is_free(added.start, added.end)) {
        mapping_tree_insert(tree, added);
        for (GuestAddress at = added.start; at < added.end; at++) owners[at] = added;
    }
}

static void assert_next(const Mapping *found, GuestAddress at, unsigned flags) {
    while (at < ADDRESSES && !(owners[at].flags & flags)) at++;
    g_assert_cmpuint(found ? found->start : 0, ==, at < ADDRESSES ? owners[at].start : 0);
}

static void test_against_array(void) {
    static MappingNode nodes[ADDRESSES + 1];
    MappingTree tree = {.nodes = nodes, .capacity = G_N_ELEMENTS(nodes)};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int step = 0; step < STEPS; step++) {
        change(&tree, random);
        GuestAddress floor = (uint64_t)g_rand_int_range(random, 1, ADDRESSES - 1);
        GuestAddress ceiling = (uint64_t)g_rand_int_range(random, (int)floor + 1, ADDRESSES);
        unsigned flag = 1U << g_rand_int_range(random, 0, 30), flags = 0;
        assert_next(mapping_tree_next(&tree, floor), floor, ~0U);
        assert_next(mapping_tree_next_with(&tree, floor, flag), floor, flag);
        for (GuestAddress at = floor; at < ceiling; at++) flags |= owners[at].flags;
        g_assert_cmpuint(mapping_tree_flags(&tree, floor, ceiling), ==, flags);
        uint64_t size = (uint64_t)g_rand_int_range(random, 1, 12), alignment = 1U << step % 4,
                 room = 0;
        for (GuestAddress at = floor; at + size <= ceiling; at++)
            if (at % alignment == 0 && is_free(at, at + size)) room = at;
        g_assert_cmpuint(mapping_tree_find_room(&tree, floor, ceiling, size, alignment), ==, room);
    }
}

static unsigned depth(const MappingNode *nodes, uint32_t index) {
    if (!index) return 0;
    unsigned left = depth(nodes, nodes[index].left), right = depth(nodes, nodes[index].right);
    return 1 + MAX(left, right);
}

// A random tree is about three times as deep as a perfect one.
static void test_stays_shallow(void) {
    enum { BITS = 16, COUNT = 1 << BITS };
    g_autofree MappingNode *nodes = g_new0(MappingNode, COUNT + 2);
    MappingTree tree = {.nodes = nodes, .capacity = COUNT + 2};
    for (GuestAddress at = COUNT; at; at--) mapping_tree_insert(&tree, (Mapping){at, at + 1, 1, 0});
    g_assert_cmpuint(depth(nodes, tree.root), <=, 3UL * BITS);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mapping-tree/against-array", test_against_array);
    g_test_add_func("/mapping-tree/stays-shallow", test_stays_shallow);
    return g_test_run();
}
