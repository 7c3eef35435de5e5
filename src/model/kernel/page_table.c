#include "model/kernel/page_table.h"

#include "base/pages.h"

#include <glib.h>

PageTable *page_table_new(void) {
    return pages_new(sizeof(PageTable));
}

static void free_middle(PageMiddle *middle) {
    for (size_t i = 0; i < MIDDLE_LEAVES; i++) {
        PageLeaf *leaf = middle->leaves[i];
        if (leaf) g_free(leaf);
    }
    pages_free(middle, sizeof *middle);
}

void page_table_free(PageTable *table) {
    for (size_t i = 0; i < TABLE_MIDDLES; i++)
        if (table->middles[i]) free_middle(table->middles[i]);
    for (PageLeaf *leaf = table->spares, *next; leaf; leaf = next) {
        next = leaf->next_spare;
        g_free(leaf);
    }
    pages_free(table, sizeof *table);
}

static void set_leaf(PageTable *table, uint64_t page, PageLeaf *leaf) {
    PageMiddle *_Atomic *middle = &table->middles[page / MIDDLE_PAGES];
    if (!*middle) *middle = pages_new(sizeof(PageMiddle));
    (*middle)->leaves[page / LEAF_PAGES % MIDDLE_LEAVES] = leaf;
}

static PageLeaf *add_leaf(PageTable *table, uint64_t page) {
    PageLeaf *leaf = table->spares ? table->spares : g_new0(PageLeaf, 1);
    table->spares = leaf->next_spare;
    set_leaf(table, page, leaf);
    return leaf;
}

void page_table_set(PageTable *table, uint64_t page, unsigned state) {
    g_assert(page / MIDDLE_PAGES < TABLE_MIDDLES && (!state || (state & PAGE_PRESENT)));
    PageLeaf *leaf = page_table_leaf(table, page);
    if (!leaf) leaf = add_leaf(table, page);
    _Atomic uint8_t *slot = &leaf->states[page % LEAF_PAGES];
    leaf->present_count += state & PAGE_PRESENT;
    leaf->present_count -=
        atomic_load_explicit(slot, memory_order_relaxed) & (unsigned)PAGE_PRESENT;
    atomic_store_explicit(slot, (uint8_t)state, memory_order_relaxed);
    if (leaf->present_count) return;
    set_leaf(table, page, NULL);
    leaf->next_spare = table->spares;
    table->spares = leaf;
}

uint64_t page_table_next(const PageTable *table, uint64_t page, uint64_t end) {
    while (page < end) {
        const PageLeaf *leaf = page_table_leaf(table, page);
        uint64_t span = table->middles[page / MIDDLE_PAGES] ? LEAF_PAGES : MIDDLE_PAGES;
        uint64_t span_end = MIN(end, (page | (span - 1)) + 1);
        for (; leaf && page < span_end; page++)
            if (atomic_load_explicit(&leaf->states[page % LEAF_PAGES], memory_order_relaxed))
                return page;
        page = span_end;
    }
    return end;
}
