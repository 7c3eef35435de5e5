#include "model/cache/first_level.h"

#include <glib.h>

_Static_assert(LRU_LANES + 2 * CPU_MAX_SMALL_ENTRIES <= UINT16_MAX, "data's ways fit in 16 bits");

// The way after the last of a side's two tables.
static size_t end_way(const FirstLevel *first, int side) {
    return first->tlb_starts[side] + (size_t)first->tlbs[side].sets * first->tlbs[side].ways;
}

// Returns the table's first way. Each table starts on a whole vector.
static uint32_t take_ways(uint32_t *way_count, CpuTable shape) {
    uint32_t start = *way_count;
    *way_count += (shape.entries + LRU_LANES - 1) / LRU_LANES * LRU_LANES;
    return start;
}

static void init_view(FirstLevel *first, Lru *table, CpuTable shape, uint32_t start,
                      Carver *carver) {
    bool measures = carver_only_measures(carver);
    lru_init_view(table, shape, measures ? NULL : first->tags + start,
                  measures ? NULL : first->times + start, carver);
    first->step = MAX(first->step, table->way_mask + 1);
}

static void carve_tables(FirstLevel *first, const CpuTable caches[SIDES],
                         const CpuTable tlbs[SIDES], Carver *carver) {
    uint32_t way_count = LRU_LANES; // the first vector is for NO_WAY
    for (int side = 0; side < SIDES; side++) {
        first->cache_starts[side] = take_ways(&way_count, caches[side]);
        first->tlb_starts[side] = take_ways(&way_count, tlbs[side]);
    }
    first->tags = carve(carver, way_count + LRU_PADDING, sizeof *first->tags);
    first->times = carve(carver, way_count + LRU_PADDING, sizeof *first->times);
    first->page_masks = carve(carver, way_count, sizeof *first->page_masks);
    first->cell_of = carve(carver, way_count, sizeof *first->cell_of);
    first->siblings = carve(carver, way_count, sizeof *first->siblings);
    first->cells = &first->only_cell;
    first->step = 1;
    for (int side = 0; side < SIDES; side++) {
        init_view(first, &first->caches[side], caches[side], first->cache_starts[side], carver);
        init_view(first, &first->tlbs[side], tlbs[side], first->tlb_starts[side], carver);
    }
    for (int side = 0; side < SIDES; side++)
        first->page_hints[side] = carve(carver, PAGE_HINTS, sizeof(PageHint));
    first->line_starts = carve(carver, LINE_INDEX_ENTRIES, sizeof *first->line_starts);
    first->store_starts = first->line_starts;
    first->sharing.own_store_starts = carve(carver, LINE_INDEX_ENTRIES, sizeof *first->line_starts);
    first->sharing.page_histories = carve(carver, PAGE_HISTORIES, sizeof(PageHistory));
    first->indexed_ways = carve(carver, LINE_INDEX_ENTRIES, sizeof *first->indexed_ways);
}

// With few ways, a search is one vector anyway.
static bool suits_victim_queue(CpuTable tlb) {
    return tlb.ways == tlb.entries && tlb.ways > LRU_LANES && tlb.ways <= MOST_QUEUED_WAYS;
}

void first_level_init(FirstLevel *first, const CpuModel *model, SimNeeds needs,
                      DisabledSet disabled, Carver *carver) {
    *first = (FirstLevel){.has_caches = needs & NEED_CACHES,
                          .has_tlbs = (needs & NEED_TLBS) && model->dtlb.entries};
    if (!first_level_is_used(first)) return;
    const CpuTable caches[SIDES] = {[SIDE_DATA] = model->l1d, [SIDE_CODE] = model->l1i};
    const CpuTable tlbs[SIDES] = {[SIDE_DATA] = model->dtlb, [SIDE_CODE] = model->itlb};
    carve_tables(first, caches, tlbs, carver);
    bool is_neutral = model->layout == LAYOUT_NEUTRAL;
    if (is_neutral)
        first->code_ways = carve(carver, CODE_LAYOUT_MAX_LINES, sizeof *first->code_ways);
    if (carver_only_measures(carver)) return;

    if (is_neutral) first->code_layout = code_layout_new(model->line_bytes);
    g_assert(end_way(first, SIDE_DATA) <= UINT16_MAX);
    first->now = first->step;
    first->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    first->page_shift = first->has_tlbs ? (unsigned)__builtin_ctz(model->page_bytes) : 0;
    first->line_mask = model->line_bytes - 1;
    first->counts_second_lines = model->rules == RULES_HARDWARE;
    // An unused hint leads to NO_WAY, whose tag is 0. With this mask, no address gives that tag.
    first->page_masks[NO_WAY] = 1;
    first->line_starts[0] = unused_line_start(0, first->line_shift);
    first->line_starts[GUARD_LINES] = unused_line_start(GUARD_LINES, first->line_shift);
    for (size_t way = 0; way < end_way(first, SIDE_DATA); way++)
        first->siblings[way] = ring_of_one(way);
    for (int side = 0; side < SIDES; side++)
        first->victims[side].is_used =
            optimisation_on(disabled, OPTIMISATION_VICTIM_QUEUE) && suits_victim_queue(tlbs[side]);
}

void first_level_clear(FirstLevel *first) {
    code_layout_free(first->code_layout);
    g_free(first->huge_ranges);
    virtual_memory_unref(first->kernel.memory);
}

static G_GNUC_NO_INLINE void rewind_clock(FirstLevel *first) {
    g_assert(first->now < LRU_MISS); // else the last caller went beyond its budget
    first->now = 0;
    first->rewind_count++;
    for (int side = 0; side < SIDES; side++) {
        uint32_t cache = lru_rewind(&first->caches[side], first->step);
        uint32_t tlb = lru_rewind(&first->tlbs[side], first->step);
        first->now = MAX(first->now, MAX(cache, tlb));
        first->victims[side].left = 0;
    }
}

void first_level_begin(FirstLevel *first, Batch *batch) {
    first->batch = batch;
    if (first->now >= LRU_LATE) rewind_clock(first);
}

void first_level_set_huge_ranges(FirstLevel *first, const AddressRange *ranges, size_t count) {
    if (!first->has_tlbs) return;
    g_free(first->huge_ranges);
    first->huge_ranges = g_memdup2(ranges, count * sizeof *ranges);
    first->huge_range_count = count;
    // Any short cut may now lead to a TLB entry of the wrong size, so all are dropped.
    for (size_t way = first->tlb_starts[SIDE_DATA]; way < end_way(first, SIDE_DATA); way++) {
        unindex_ring(first, way, first->siblings[way].next);
        first->siblings[way] = ring_of_one(way);
    }
    for (size_t way = first->tlb_starts[SIDE_CODE]; way < end_way(first, SIDE_CODE); way++)
        first->cells[first->cell_of[way]] = NO_WAY;
    for (int side = 0; side < SIDES; side++)
        for (size_t i = 0; i < PAGE_HINTS; i++) first->page_hints[side][i].way = NO_WAY;
}

void first_level_forget_pages(FirstLevel *first, PageRange pages) {
    const Lru *cache = &first->caches[SIDE_DATA];
    for (size_t way = 0, count = (size_t)cache->sets * cache->ways; way < count; way++)
        if ((cache->tags[way] >> KERNEL_PAGE_SHIFT) - pages.first < pages.end - pages.first)
            unindex_line(first, first->cache_starts[SIDE_DATA] + way);
}

static void drop_page(FirstLevel *first, int side, size_t way) {
    const uint64_t tag = first->tags[way];
    if (!(tag & HUGE_PAGE_TAG))
        first->page_hints[side][(tag >> first->page_shift) % PAGE_HINTS].page_count--;
    first->tags[way] = first->times[way] = 0;
    first->victims[side].left = 0;
    if (side == SIDE_CODE) {
        first->cells[first->cell_of[way]] = NO_WAY;
    } else {
        unindex_ring(first, way, first->siblings[way].next);
        first->siblings[way] = ring_of_one(way);
    }
}

static bool is_flushed(const FirstLevel *first, size_t way, const TlbFlush *flush) {
    const uint64_t tag = first->tags[way];
    uint64_t start = tag & ~first->page_masks[way], last = tag & ~HUGE_PAGE_TAG;
    return tag && (!flush->size_bytes ||
                   (start < flush->start + flush->size_bytes && last >= flush->start));
}

void first_level_flush_tlbs(FirstLevel *first, const Batch *batch, uint32_t from) {
    for (uint32_t i = from; first->has_tlbs && i < batch->flush_count; i++)
        for (int side = 0; side < SIDES; side++)
            for (size_t way = first->tlb_starts[side], end = end_way(first, side); way < end; way++)
                if (is_flushed(first, way, &batch->flushes[i])) drop_page(first, side, way);
}

// For a page that the core is about to fault in. Whoever used its address before used other memory.
static void take_over_page(LineSharing *sharing, uint64_t page) {
    if (sharing_map_take_over(sharing->map, sharing->core, page << KERNEL_PAGE_SHIFT))
        sharing->new_page = page + 1;
}

unsigned first_level_access_page(FirstLevel *first, uint64_t address, bool writes, uint32_t owner) {
    const uint32_t flushes_before = first->batch->flush_count;
    const uint64_t page = (address & ACCESS_ADDRESS_MASK) >> KERNEL_PAGE_SHIFT;
    if (first->sharing.map && !(page_table_get(first->kernel.pages, page) & PAGE_PRESENT))
        take_over_page(&first->sharing, page);
    unsigned state = kernel_share_access(&first->kernel, address, writes, owner, first->batch);
    first_level_flush_tlbs(first, first->batch, flushes_before);
    // Later accesses to the line will hit in the index, so all of it counts as used.
    if (state & PAGE_WATCHED)
        kernel_share_use_bytes(&first->kernel, address & ~first->line_mask, first->line_mask + 1,
                               owner, first->batch);
    return state;
}

void first_level_set_cells(FirstLevel *first, uint32_t *cells) {
    if (!first_level_is_used(first)) return;
    for (size_t way = first->cache_starts[SIDE_CODE]; way < end_way(first, SIDE_CODE); way++) {
        first->cells[first->cell_of[way]] = NO_WAY;
        first->cell_of[way] = NO_CELL;
    }
    first->cells = cells ? cells : &first->only_cell;
}
