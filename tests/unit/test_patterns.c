// The two structures behind access patterns, against a list in order of use.
#include "collect/patterns/reuse.h"
#include "collect/patterns/shadow_cache.h"

#include <glib.h>

// Moves the item to the front. Returns its old place from 1, or 0 if it is new.
static guint use_in_list(GQueue *list, uint64_t item) {
    int index = g_queue_index(list, GSIZE_TO_POINTER(item));
    if (index >= 0) g_queue_pop_nth(list, (guint)index);
    g_queue_push_head(list, GSIZE_TO_POINTER(item));
    return (guint)(index + 1);
}

static void test_shadow_cache_is_exact(void) {
    enum { CAPACITY = 48 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GQueue) list = g_queue_new();
    ShadowCache cache;
    shadow_cache_init(&cache, CAPACITY);
    for (int i = 1; i < 30000; i++) {
        uint64_t line = 64 * (uint64_t)g_rand_int_range(random, 0, 2 * CAPACITY);
        guint place = use_in_list(list, line);
        bool was_present;
        shadow_cache_use(&cache, line, &was_present);
        g_assert_cmpint(was_present, ==, place && place <= CAPACITY);
        if (i % 5000) continue;
        shadow_cache_empty(&cache);
        g_queue_clear(list);
    }
    shadow_cache_clear(&cache);
}

// Long enough for time to be renumbered twice.
static void test_distances_are_exact_among_the_followed(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GQueue) list = g_queue_new();
    Reuse reuse;
    reuse_init(&reuse, 0);
    for (int i = 0; i < 150000; i++) {
        uint64_t distance, hash = reuse_hash((uint64_t)g_rand_int_range(random, 0, 400));
        if (!reuse_follows(&reuse, hash)) continue;
        reuse_use(&reuse, hash, &distance);
        g_assert_cmpuint(distance, ==, use_in_list(list, hash) << reuse.shift);
    }
    reuse_clear(&reuse);
}

static void test_a_cycle_far_beyond_its_memory(void) {
    enum { ITEMS = 1000000, STRIDE = 94 };
    Reuse reuse;
    reuse_init(&reuse, 0);
    uint64_t distance = 0;
    for (uint64_t i = 0; i < UINT64_C(2) * ITEMS; i++) {
        uint64_t hash = reuse_hash(i % ITEMS * STRIDE);
        if (reuse_follows(&reuse, hash)) reuse_use(&reuse, hash, &distance);
    }
    g_assert_cmpfloat_with_epsilon((double)distance, ITEMS, 0.05 * ITEMS);
    reuse_clear(&reuse);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/patterns/shadow-cache", test_shadow_cache_is_exact);
    g_test_add_func("/patterns/distances", test_distances_are_exact_among_the_followed);
    g_test_add_func("/patterns/large-cycle", test_a_cycle_far_beyond_its_memory);
    return g_test_run();
}
