#include "model/uncore/sharing_map.h"

#include "base/pages.h"

SharingMap *sharing_map_new(void) {
    return pages_new(sizeof(SharingMap));
}

void sharing_map_free(SharingMap *map) {
    pages_free(map, sizeof *map);
}

static _Atomic uint16_t *entry_of(SharingMap *map, uint64_t address) {
    return &map->pages[fold_number(address >> KERNEL_PAGE_SHIFT, SHARING_PAGE_BITS)];
}

static uint16_t private_to(unsigned core) {
    return (uint16_t)(PAGE_USE_SHARED + 1 + core);
}

bool sharing_map_take_over(SharingMap *map, unsigned core, uint64_t address) {
    const uint16_t old = atomic_exchange(entry_of(map, address), private_to(core));
    if (!old || old == private_to(core)) return false;
    map->generation++;
    return true;
}

PageUse sharing_map_use(SharingMap *map, unsigned core, uint64_t address, bool writes) {
    _Atomic uint16_t *entry = entry_of(map, address);
    const uint16_t own = private_to(core);
    uint16_t old = atomic_load_explicit(entry, memory_order_relaxed), new;
    do {
        if (!old || old == own)
            new = own;
        else
            new = writes || old == PAGE_USE_SHARED ? PAGE_USE_SHARED : PAGE_USE_READ_ONLY;
    } while (new != old && !atomic_compare_exchange_weak(entry, &old, new));
    if (old && new != old) map->generation++;
    return new == own ? PAGE_USE_PRIVATE : (PageUse) new;
}
