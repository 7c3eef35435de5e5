// A byte of state for each page of an address space, in a tree of three levels:
//
//     address:  [ 13 bits | 13 bits | 9 bits | offset ]
//                    |         |        |
//                 middles --> leaves --> states
//
// Only pages that are present take memory, so the size of a mapping costs nothing. Any thread may
// read a state at any time. Everything else is for one thread at a time.
#pragma once

#include "trace/address.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// These are the kernel's pages, whatever the CPU model's page.size.
enum {
    KERNEL_PAGE_SHIFT = 12,
    KERNEL_PAGE_BYTES = 1 << KERNEL_PAGE_SHIFT,
    FAULT_AROUND_PAGES = 16, // Linux's default fault_around_bytes
    LEAF_PAGES = 512,        // as many as a huge page has
    MIDDLE_LEAVES = 1 << 13,
    MIDDLE_PAGES = MIDDLE_LEAVES * LEAF_PAGES,
    TABLE_MIDDLES = (UINT64_C(1) << (USER_ADDRESS_BITS - KERNEL_PAGE_SHIFT)) / MIDDLE_PAGES,
};

// A page that is absent has the state 0.
typedef enum {
    PAGE_PRESENT = 1 << 0,
    PAGE_WRITABLE = 1 << 1, // without a fault, if its area allows writing
    // No access that the program may make will fault: it is writable, or its area is not.
    PAGE_SETTLED = 1 << 2,
    PAGE_OWNED = 1 << 3,     // it was allocated for this process, which must free it
    PAGE_INHERITED = 1 << 4, // it is the parent's, and must be copied before it is written
    PAGE_HUGE = 1 << 5,      // all the pages of its leaf are one huge page, and have equal states
    PAGE_IMAGE = 1 << 6,     // its area has AREA_IMAGE, so its bytes are priced in its place
    PAGE_WATCHED = 1 << 7,   // it is such a page, and may have bytes that have not been used
} PageState;

typedef struct PageLeaf {
    _Atomic uint8_t states[LEAF_PAGES];
    unsigned present_count;
    struct PageLeaf *next_spare;
} PageLeaf;

typedef struct {
    PageLeaf *_Atomic leaves[MIDDLE_LEAVES];
} PageMiddle;

typedef struct {
    PageMiddle *_Atomic middles[TABLE_MIDDLES];
    PageLeaf *spares; // an empty leaf is kept for reuse, since another thread may be reading it
} PageTable;

PageTable *page_table_new(void);
void page_table_free(PageTable *table);

// Pages are named by their numbers. This is NULL if no page of that leaf is present.
static inline PageLeaf *page_table_leaf(const PageTable *table, uint64_t page) {
    const PageMiddle *middle =
        atomic_load_explicit(&table->middles[page / MIDDLE_PAGES], memory_order_acquire);
    if (!middle) return NULL;
    return atomic_load_explicit(&middle->leaves[page / LEAF_PAGES % MIDDLE_LEAVES],
                                memory_order_acquire);
}

static inline unsigned page_table_get(const PageTable *table, uint64_t page) {
    const PageLeaf *leaf = page_table_leaf(table, page);
    return leaf ? atomic_load_explicit(&leaf->states[page % LEAF_PAGES], memory_order_relaxed) : 0;
}

void page_table_set(PageTable *table, uint64_t page, unsigned state);

// The first page from `page` on that is present, or `end` if there is none before that.
uint64_t page_table_next(const PageTable *table, uint64_t page, uint64_t end);

#define PAGE_TABLE_FOREACH(page, table, first, end)                                                \
    for (uint64_t page = page_table_next(table, first, end); (page) < (end);                       \
         (page) = page_table_next(table, (page) + 1, end))
