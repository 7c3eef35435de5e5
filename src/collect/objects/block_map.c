#include "collect/objects/block_map.h"

enum { PAGE_BYTES = 4096 }; // also the most that a small block has

typedef struct {
    uint16_t offset, size_bytes;
    uint32_t value;
} SmallBlock;

void block_map_init(BlockMap *map) {
    map->pages = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    map->large = range_map_new();
}

void block_map_clear(BlockMap *map) {
    g_hash_table_unref(map->pages);
    g_tree_unref(map->large);
}

void block_map_add_all(BlockMap *to, const BlockMap *from) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, from->pages);
    for (void *key, *page; g_hash_table_iter_next(&iterator, &key, &page);)
        g_hash_table_insert(to->pages, key, g_array_copy(page));
    range_map_add_all(to->large, from->large);
}

static void *key_of(uint64_t address) {
    return GSIZE_TO_POINTER(address / PAGE_BYTES);
}

// How many of the page's blocks start at or below the address.
static guint count_up_to(const GArray *page, uint64_t address) {
    if (!page) return 0;
    const SmallBlock *first = (const SmallBlock *)(const void *)page->data, *low = first;
    for (guint count = page->len; count > 1; count -= count / 2)
        low += low[count / 2].offset <= address % PAGE_BYTES ? count / 2 : 0;
    return (guint)(low - first) + (low->offset <= address % PAGE_BYTES);
}

// `address` is any in the page.
static ValuedRange block_at(const GArray *page, guint index, uint64_t address) {
    SmallBlock block = g_array_index(page, SmallBlock, index);
    uint64_t start = address / PAGE_BYTES * PAGE_BYTES + block.offset;
    return (ValuedRange){start, start + block.size_bytes, block.value, 0};
}

void block_map_add(BlockMap *map, ValuedRange block) {
    if (block.end <= block.start) return;
    if (block.end - block.start > PAGE_BYTES) {
        range_map_set(map->large, block);
        return;
    }
    SmallBlock small = {block.start % PAGE_BYTES, (uint16_t)(block.end - block.start), block.value};
    GArray *page = g_hash_table_lookup(map->pages, key_of(block.start));
    guint index = count_up_to(page, block.start);
    if (!page) {
        page = g_array_new(FALSE, FALSE, sizeof small);
        g_hash_table_insert(map->pages, key_of(block.start), page);
    }
    if (index && g_array_index(page, SmallBlock, index - 1).offset == small.offset)
        g_array_index(page, SmallBlock, index - 1) = small;
    else
        g_array_insert_val(page, index, small);
}

bool block_map_remove(BlockMap *map, uint64_t start, ValuedRange *removed) {
    GArray *page = g_hash_table_lookup(map->pages, key_of(start));
    guint count = count_up_to(page, start);
    if (count && block_at(page, count - 1, start).start == start) {
        *removed = block_at(page, count - 1, start);
        if (!g_array_remove_index(page, count - 1)->len)
            g_hash_table_remove(map->pages, key_of(start));
        return true;
    }
    const ValuedRange *large = range_map_find(map->large, start);
    if (!large || large->start != start) return false;
    *removed = *large;
    range_map_clear(map->large, removed->start, removed->end);
    return true;
}

// The last small block that starts in the page of `limit`, and not above it.
static bool find_last(const BlockMap *map, uint64_t limit, ValuedRange *found) {
    const GArray *page = g_hash_table_lookup(map->pages, key_of(limit));
    guint count = count_up_to(page, limit);
    if (count) *found = block_at(page, count - 1, limit);
    return count;
}

bool block_map_find(const BlockMap *map, uint64_t address, ValuedRange *found) {
    uint64_t end_of_page_before = address / PAGE_BYTES * PAGE_BYTES - 1;
    if ((find_last(map, address, found) || find_last(map, end_of_page_before, found)) &&
        range_holds(found, address))
        return true;
    const ValuedRange *large = range_map_find(map->large, address);
    if (large) *found = *large;
    return large != NULL;
}
