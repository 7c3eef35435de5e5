// Tells the L1 stages of one address space which accesses other cores need to hear of.
//
// Most memory is used by one thread, or only read. Accesses to it cannot cause a coherence miss, so
// they stay on the fast path. This map knows the pages for which that is not so, and the few lines
// that threads are competing for right now. Any thread may use it at any time.
#pragma once

#include "model/kernel/page_table.h"

typedef enum {
    PAGE_USE_PRIVATE,   // only the core that asks has used it
    PAGE_USE_READ_ONLY, // several have, and none has written to it since
    PAGE_USE_SHARED,
} PageUse;

// Another thread's L1 stage may be a few batches behind, and not yet have noted its use of a page.
// So a core that may be taking turns with another lists more than the map calls for.
typedef enum {
    DOUBT_NO_PAGES,
    DOUBT_NEW_PAGES, // all but those that it has been using for longer than any stage is behind
    DOUBT_ALL_PAGES,
} Caution;

enum { PAGE_IS_NEW_FOR_BATCHES = 8 };

enum {
    // Pages have no tags here. Two that get the same entry look shared, which costs only speed.
    SHARING_PAGE_BITS = 20,
    CONTENDED_SLOT_BITS = 10,
    CONTENDED_SLOTS = 1 << CONTENDED_SLOT_BITS,
    SHARING_MAX_CORES = UINT16_MAX - PAGE_USE_SHARED - 1,
};

typedef struct {
    // 0 for a page that nobody has used, else a PageUse, or above those the one core that has.
    _Atomic uint16_t pages[1 << SHARING_PAGE_BITS];
    _Atomic uint64_t contended[CONTENDED_SLOTS]; // a line's number plus 1, or 0
    _Atomic uint64_t generation; // rises when a page that a core has used gets another use
} SharingMap;

SharingMap *sharing_map_new(void);
void sharing_map_free(SharingMap *map);

// Notes an access, and returns how the page is used from now on.
PageUse sharing_map_use(SharingMap *map, unsigned core, uint64_t address, bool writes);

// Makes the page private to this core. Returns whether another had used it.
bool sharing_map_take_over(SharingMap *map, unsigned core, uint64_t address);

// An index of `bits` bits that is different for any two numbers close to each other.
static inline size_t fold_number(uint64_t number, unsigned bits) {
    return (number + (number >> bits) * 0x9e3779b1U) & ((1U << bits) - 1);
}

// The same answer with no access. A page that no core has been seen to use counts as shared.
static inline PageUse sharing_map_peek(const SharingMap *map, unsigned core, uint64_t address) {
    const size_t index = fold_number(address >> KERNEL_PAGE_SHIFT, SHARING_PAGE_BITS);
    const unsigned entry = atomic_load_explicit(&map->pages[index], memory_order_relaxed);
    if (entry == PAGE_USE_SHARED + 1 + core) return PAGE_USE_PRIVATE;
    return entry == PAGE_USE_READ_ONLY ? PAGE_USE_READ_ONLY : PAGE_USE_SHARED;
}

static inline size_t contended_slot(uint64_t line) {
    return fold_number(line, CONTENDED_SLOT_BITS);
}

static inline bool sharing_map_is_contended(const SharingMap *map, uint64_t line) {
    return atomic_load_explicit(&map->contended[contended_slot(line)], memory_order_relaxed) ==
           line + 1;
}

// A line that becomes contended takes the place of any other in its slot.
static inline void sharing_map_set_contended(SharingMap *map, uint64_t line, bool is_contended) {
    atomic_store_explicit(&map->contended[contended_slot(line)], is_contended ? line + 1 : 0,
                          memory_order_relaxed);
}
