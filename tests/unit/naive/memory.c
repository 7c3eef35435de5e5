// Puts the hierarchy together:
//
//     l1i -+-> l2 -> llc          itlb -+-> l2tlb
//     l1d -+                      dtlb -+
#include "naive.h"

struct NaiveMemory {
    CpuModel model;
    GPtrArray *levels; // owns them all
    NaiveCache *l1i, *l1d, *itlb, *dtlb;
    AddressRange *huge_ranges;
    size_t huge_count;
};

static EventSet only(SimEvent event) {
    return (EventSet)1 << event;
}

// What a miss counts as: one event for each kind of use, and others for all of them.
typedef struct {
    SimEvent load, store, fetch;
    EventSet any;
} MissNames;

static NaiveCache *add_level(NaiveMemory *memory, CpuTable shape, NaiveCache *parent,
                             MissNames names) {
    NaiveCache *cache = g_new(NaiveCache, 1);
    *cache = (NaiveCache){naive_lru_new(shape),
                          parent,
                          {[NAIVE_LOAD] = only(names.load) | names.any,
                           [NAIVE_STORE] = only(names.store) | names.any,
                           [NAIVE_FETCH] = only(names.fetch) | names.any}};
    g_ptr_array_add(memory->levels, cache);
    return cache;
}

static void free_level(void *cache) {
    g_free(((NaiveCache *)cache)->table.keys);
    g_free(cache);
}

// An absent level stays in the hierarchy, and always misses.
NaiveMemory *naive_memory_new(const CpuModel *model) {
    const MissNames of_l1 = {SIM_L1_LOAD_MISSES, SIM_L1_STORE_MISSES, SIM_L1_FETCH_MISSES,
                             only(SIM_L2_ACCESSES)};
    const MissNames of_l2 = {SIM_LLC_LOADS, SIM_LLC_STORES, SIM_LLC_FETCHES,
                             only(SIM_L2_MISSES) | only(SIM_CACHE_REFERENCES)};
    const MissNames of_llc = {SIM_LLC_LOAD_MISSES, SIM_LLC_STORE_MISSES, SIM_LLC_FETCH_MISSES,
                              only(SIM_CACHE_MISSES)};
    const MissNames of_l1_tlb = {SIM_TLB_LOAD_MISSES, SIM_TLB_STORE_MISSES, SIM_TLB_FETCH_MISSES,
                                 0};
    const MissNames of_l2_tlb = {SIM_LOAD_WALKS, SIM_STORE_WALKS, SIM_FETCH_WALKS, 0};

    NaiveMemory *memory = g_new(NaiveMemory, 1);
    *memory = (NaiveMemory){.model = *model, .levels = g_ptr_array_new_with_free_func(free_level)};
    NaiveCache *llc = add_level(memory, model->llc, NULL, of_llc);
    NaiveCache *l2 = add_level(memory, model->l2, llc, of_l2);
    memory->l1i = add_level(memory, model->l1i, l2, of_l1);
    memory->l1i->table.replaces_by_lot = model->layout == LAYOUT_NEUTRAL;
    memory->l1d = add_level(memory, model->l1d, l2, of_l1);
    NaiveCache *l2tlb = add_level(memory, model->l2tlb, NULL, of_l2_tlb);
    memory->itlb = add_level(memory, model->itlb, l2tlb, of_l1_tlb);
    memory->dtlb = add_level(memory, model->dtlb, l2tlb, of_l1_tlb);
    return memory;
}

void naive_memory_free(NaiveMemory *memory) {
    g_ptr_array_unref(memory->levels);
    g_free(memory->huge_ranges);
    g_free(memory);
}

void naive_memory_set_huge_ranges(NaiveMemory *memory, const AddressRange *ranges, size_t count) {
    g_free(memory->huge_ranges);
    memory->huge_ranges = g_memdup2(ranges, count * sizeof *ranges);
    memory->huge_count = count;
}

static uint64_t page_bytes_at(const NaiveMemory *memory, uint64_t address) {
    for (size_t i = 0; i < memory->huge_count; i++)
        if (memory->huge_ranges[i].start <= address && address < memory->huge_ranges[i].end)
            return MAX(memory->model.page_bytes, 2 << 20);
    return memory->model.page_bytes;
}

EventSet naive_memory_use(NaiveMemory *memory, NaiveUse use, uint64_t address) {
    uint64_t line = address / memory->model.line_bytes;
    uint64_t page_bytes = page_bytes_at(memory, address), page = address / page_bytes;
    // A huge page is not the small page that has the same number.
    uint64_t page_key = 2 * page + (page_bytes != memory->model.page_bytes);
    bool is_fetch = use == NAIVE_FETCH;
    return naive_cache_use(is_fetch ? memory->l1i : memory->l1d, use, line, line) |
           naive_cache_use(is_fetch ? memory->itlb : memory->dtlb, use, page, page_key);
}
