#include "model/cache/shared_lines.h"

#include <glib.h>

void shared_lines_start(FirstLevel *first, SharingMap *map, unsigned core) {
    g_assert(first->has_caches && !first->sharing.map && core < SHARING_MAX_CORES);
    first->sharing.map = map;
    first->sharing.core = core;
    first->store_starts = first->sharing.own_store_starts;
    first->store_starts[0] = unused_line_start(0, first->line_shift);
    shared_lines_begin_epoch(first, DOUBT_ALL_PAGES, 0);
}

static void unindex_shared_lines(FirstLevel *first, bool takes_all) {
    const LineSharing *sharing = &first->sharing;
    const Lru *cache = &first->caches[SIDE_DATA];
    for (size_t way = 0, count = (size_t)cache->sets * cache->ways; way < count; way++) {
        const uint64_t tag = cache->tags[way];
        if (!tag) continue;
        const PageUse use =
            takes_all ? PAGE_USE_SHARED : sharing_map_peek(sharing->map, sharing->core, tag);
        if (use == PAGE_USE_PRIVATE) continue;
        const size_t index = line_index(tag, first->line_shift);
        first->store_starts[index] = unused_line_start(index, first->line_shift);
        if (use == PAGE_USE_SHARED) unindex_entry(first, index);
    }
}

void shared_lines_begin_epoch(FirstLevel *first, Caution caution, uint32_t batch_number) {
    LineSharing *sharing = &first->sharing;
    const uint64_t generation = sharing->map->generation;
    if (sharing->listed_count > FEW_LISTED_LINES || generation != sharing->generation ||
        caution > sharing->caution)
        unindex_shared_lines(first, caution != DOUBT_NO_PAGES);
    else
        for (uint32_t i = 0; i < sharing->listed_count; i++)
            unindex_entry(first, sharing->listed[i]);
    sharing->generation = generation;
    sharing->listed_count = 0;
    sharing->caution = caution;
    sharing->batch_number = batch_number;
}

// Notes a use of the page, and returns whether it is new. One that has lain unused is new again.
static bool use_is_new(const LineSharing *sharing, uint64_t address) {
    const uint32_t page = (uint32_t)(address >> KERNEL_PAGE_SHIFT), now = sharing->batch_number;
    PageHistory *history = &sharing->page_histories[page % PAGE_HISTORIES];
    if (history->page != page || now - history->last_use > PAGE_IS_NEW_FOR_BATCHES)
        *history = (PageHistory){page, .first_use = now};
    history->last_use = now;
    return now - history->first_use < PAGE_IS_NEW_FOR_BATCHES;
}

void shared_lines_take(FirstLevel *first, MemoryAccess access, uint32_t owner) {
    LineSharing *sharing = &first->sharing;
    const uint64_t address = access_address(access);
    const bool writes = access & (ACCESS_IS_STORE | ACCESS_IS_MODIFY);
    const size_t index = line_index(address, first->line_shift);
    PageUse use = sharing_map_use(sharing->map, sharing->core, address, writes);
    if (sharing->caution != DOUBT_NO_PAGES &&
        (use_is_new(sharing, address) || sharing->caution == DOUBT_ALL_PAGES))
        use = PAGE_USE_SHARED;
    const bool is_contended = use == PAGE_USE_SHARED &&
                              sharing_map_is_contended(sharing->map, address >> first->line_shift);
    if (is_contended) {
        unindex_entry(first, index);
    } else {
        first->store_starts[index] = writes || use == PAGE_USE_PRIVATE
                                         ? first->line_starts[index]
                                         : unused_line_start(index, first->line_shift);
    }
    if (use != PAGE_USE_SHARED) return;
    if (!is_contended && sharing->listed_count <= FEW_LISTED_LINES)
        sharing->listed[sharing->listed_count++ % FEW_LISTED_LINES] = (uint16_t)index;
    Batch *batch = first->batch;
    g_assert(batch->shared_count < G_N_ELEMENTS(batch->shared));
    const bool page_is_new = sharing->new_page == (address >> KERNEL_PAGE_SHIFT) + 1;
    if (page_is_new) sharing->new_page = 0;
    batch->shared[batch->shared_count++] = (SharedAccess){
        .access = access,
        .owner = owner,
        .misses_before = (uint16_t)batch->miss_count,
        .flags = (is_contended ? SHARED_IS_CONTENDED : 0) | (page_is_new ? SHARED_PAGE_IS_NEW : 0),
    };
}

void shared_lines_take_hint(FirstLevel *first, MemoryAccess access, uint32_t owner) {
    Batch *batch = first->batch;
    const uint32_t count_before = batch->shared_count;
    shared_lines_take(first, access, owner);
    if (batch->shared_count > count_before) batch->shared[count_before].flags |= SHARED_NEVER_WAITS;
    unindex_entry(first, line_index(access_address(access), first->line_shift));
}
