// Puts the hierarchy together:
//
//     l1i -+-> l2 -> llc          itlb -+-> l2tlb
//     l1d -+   ^                  dtlb -+
//              prefetchers
#include "naive.h"

struct NaiveMemory {
    CpuModel model;
    GPtrArray *levels; // owns them all
    NaiveCache *l1i, *l1d, *l2, *llc, *itlb, *dtlb;
    NaivePrefetchers *prefetchers;
    // By line: the PrefetchedBy of each that a prefetcher has brought into L2, until its next use.
    GHashTable *unused_lines;
    GQueue combining_lines; // of non-temporal stores, from the newest
    NaiveCoverage coverage;
    AddressRange *huge_ranges;
    size_t huge_count;
    const NaiveKernel *kernel; // or NULL
    GHashTable *stale_lines;   // that another core has written since this one last used them
    GHashTable *code_lines;
    NaiveMemory *next_core; // of its process, in a ring
};

typedef enum { BY_NONE, BY_STREAM, BY_STRIDE } PrefetchedBy;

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
    memory->llc = add_level(memory, model->llc, NULL, of_llc);
    memory->l2 = add_level(memory, model->l2, memory->llc, of_l2);
    memory->l1i = add_level(memory, model->l1i, memory->l2, of_l1);
    memory->l1d = add_level(memory, model->l1d, memory->l2, of_l1);
    memory->prefetchers = naive_prefetchers_new(model);
    memory->unused_lines = g_hash_table_new(NULL, NULL);
    memory->stale_lines = g_hash_table_new(NULL, NULL);
    memory->code_lines = g_hash_table_new(NULL, NULL);
    memory->next_core = memory;
    memory->l1i->table.replaces_by_lot = model->layout == LAYOUT_NEUTRAL;
    NaiveCache *l2tlb = add_level(memory, model->l2tlb, NULL, of_l2_tlb);
    memory->itlb = add_level(memory, model->itlb, l2tlb, of_l1_tlb);
    memory->dtlb = add_level(memory, model->dtlb, l2tlb, of_l1_tlb);
    return memory;
}

void naive_memory_free(NaiveMemory *memory) {
    g_ptr_array_unref(memory->levels);
    naive_prefetchers_free(memory->prefetchers);
    g_hash_table_unref(memory->unused_lines);
    g_hash_table_unref(memory->stale_lines);
    g_hash_table_unref(memory->code_lines);
    g_queue_clear(&memory->combining_lines);
    g_free(memory->huge_ranges);
    g_free(memory);
}

void naive_memory_join(NaiveMemory *memory, NaiveMemory *first) {
    memory->llc = memory->l2->parent = first->llc;
    memory->next_core = first->next_core;
    first->next_core = memory;
}

void naive_memory_note_write(NaiveMemory *memory, uint64_t address) {
    for (NaiveMemory *other = memory->next_core; other != memory; other = other->next_core)
        g_hash_table_add(other->stale_lines, GSIZE_TO_POINTER(address / memory->model.line_bytes));
}

// Returns whether the line was stale.
static bool refresh(NaiveMemory *memory, uint64_t line) {
    return g_hash_table_remove(memory->stale_lines, GSIZE_TO_POINTER(line));
}

void naive_memory_set_huge_ranges(NaiveMemory *memory, const AddressRange *ranges, size_t count) {
    g_free(memory->huge_ranges);
    memory->huge_ranges = g_memdup2(ranges, count * sizeof *ranges);
    memory->huge_count = count;
}

void naive_memory_follow(NaiveMemory *memory, const NaiveKernel *kernel) {
    memory->kernel = kernel;
}

typedef struct {
    AddressRange range;
    uint64_t small_page_bytes;
} StalePages;

static bool is_stale(uint64_t key, const void *data) {
    const StalePages *stale = data;
    uint64_t page_bytes = key % 2 ? 2 << 20 : stale->small_page_bytes, start = key / 2 * page_bytes;
    return start < stale->range.end && start + page_bytes > stale->range.start;
}

void naive_memory_flush_tlbs(NaiveMemory *memory, AddressRange stale) {
    if (!stale.end) return;
    if (stale.end - stale.start > UINT64_C(33) * 4096) stale = (AddressRange){0, UINT64_MAX};
    const StalePages pages = {stale, memory->model.page_bytes};
    naive_lru_remove_if(&memory->itlb->table, is_stale, &pages);
    naive_lru_remove_if(&memory->dtlb->table, is_stale, &pages);
    naive_lru_remove_if(&memory->dtlb->parent->table, is_stale, &pages);
}

static uint64_t page_bytes_at(const NaiveMemory *memory, NaiveUse use, uint64_t address) {
    if (use != NAIVE_FETCH && memory->kernel && naive_kernel_is_huge(memory->kernel, address))
        return MAX(memory->model.page_bytes, 2 << 20);
    for (size_t i = 0; i < memory->huge_count; i++)
        if (memory->huge_ranges[i].start <= address && address < memory->huge_ranges[i].end)
            return MAX(memory->model.page_bytes, 2 << 20);
    return memory->model.page_bytes;
}

const NaiveCoverage *naive_memory_coverage(const NaiveMemory *memory) {
    return &memory->coverage;
}

static EventSet use_page(NaiveMemory *memory, NaiveCache *tlb, NaiveUse use, uint64_t address) {
    uint64_t page_bytes = page_bytes_at(memory, use, address), page = address / page_bytes;
    // A huge page is not the small page that has the same number.
    return naive_cache_use(tlb, use, page, 2 * page + (page_bytes != memory->model.page_bytes));
}

// Returns whether the line had to be fetched.
static bool prefetch_into_l2(NaiveMemory *memory, int64_t address, PrefetchedBy by) {
    if (address < 0 || address >= INT64_C(1) << USER_ADDRESS_BITS) return false;
    uint64_t line = (uint64_t)address / memory->model.line_bytes;
    if (!naive_cache_use(memory->l2, NAIVE_LOAD, line, line)) return false;
    g_hash_table_insert(memory->unused_lines, GSIZE_TO_POINTER(line), GINT_TO_POINTER(by));
    return true;
}

static unsigned run_stream_prefetcher(NaiveMemory *memory, NaiveUse use, int64_t address) {
    const int64_t line_bytes = memory->model.line_bytes;
    int64_t lines[2];
    unsigned count = naive_streams_train(memory->prefetchers, address / line_bytes, lines);
    unsigned fetched = 0;
    for (unsigned i = 0; i < count; i++) {
        int64_t wanted = lines[i] * line_bytes;
        if (!prefetch_into_l2(memory, wanted, BY_STREAM)) continue;
        fetched++;
        memory->coverage.fetched_up += wanted > address;
        memory->coverage.fetched_down += wanted < address;
        memory->coverage.fetched_for_code += use == NAIVE_FETCH;
        memory->coverage.fetched_in_next_page += wanted / 4096 != address / 4096;
    }
    return fetched;
}

static unsigned run_stride_prefetcher(NaiveMemory *memory, NaiveInstruction instruction,
                                      int64_t address) {
    int64_t stride = naive_strides_train(memory->prefetchers, instruction, address);
    if (!stride || !prefetch_into_l2(memory, address + stride, BY_STRIDE)) return 0;
    memory->coverage.fetched_by_stride++;
    return 1;
}

// For a line that is asked of L2. If it was evicted since it was prefetched, `was_in_l2` is false.
static PrefetchedBy take_unused_line(NaiveMemory *memory, uint64_t line, bool was_in_l2) {
    gpointer by = g_hash_table_lookup(memory->unused_lines, GSIZE_TO_POINTER(line));
    g_hash_table_remove(memory->unused_lines, GSIZE_TO_POINTER(line));
    return was_in_l2 ? (PrefetchedBy)GPOINTER_TO_INT(by) : BY_NONE;
}

// After a line has been asked of L2, which caused `events`. Returns how many lines are prefetched.
static unsigned run_prefetchers(NaiveMemory *memory, NaiveUse use, uint64_t address,
                                const NaiveInstruction *instruction, EventSet events) {
    const CpuModel *model = &memory->model;
    if (!model->l2.entries || !model->core.prefetch_bytes) return 0;
    bool missed_l2 = events & only(SIM_L2_MISSES);
    PrefetchedBy by = take_unused_line(memory, address / model->line_bytes, !missed_l2);
    memory->coverage.used_from_stream += by == BY_STREAM;
    memory->coverage.used_from_stride += by == BY_STRIDE;
    if (!missed_l2 && by == BY_NONE) return 0;
    if (use == NAIVE_FETCH && model->layout == LAYOUT_NEUTRAL) return 0;
    unsigned fetched = run_stream_prefetcher(memory, use, (int64_t)address);
    if (instruction && by != BY_STREAM)
        fetched += run_stride_prefetcher(memory, *instruction, (int64_t)address);
    return fetched;
}

static bool holds(const NaiveCache *cache, uint64_t line) {
    return naive_lru_holds(&cache->table, line, line);
}

// Whether the core has a copy that it has used, as against one that a prefetcher has just fetched.
static bool has_used_copy(const NaiveMemory *memory, uint64_t line) {
    return holds(memory->l1d, line) ||
           (holds(memory->l2, line) &&
            !g_hash_table_contains(memory->unused_lines, GSIZE_TO_POINTER(line)));
}

NaiveOutcome naive_memory_use(NaiveMemory *memory, NaiveUse use, uint64_t address,
                              const NaiveInstruction *instruction) {
    uint64_t line = address / memory->model.line_bytes;
    bool is_fetch = use == NAIVE_FETCH;
    bool is_coherence_miss = !is_fetch && refresh(memory, line) && has_used_copy(memory, line);
    if (is_fetch && memory->next_core != memory)
        g_hash_table_add(memory->code_lines, GSIZE_TO_POINTER(line));
    memory->coverage.coherence_misses_in_code +=
        is_coherence_miss && g_hash_table_contains(memory->code_lines, GSIZE_TO_POINTER(line));
    NaiveOutcome outcome = {
        .events = naive_cache_use(is_fetch ? memory->l1i : memory->l1d, use, line, line) |
                  use_page(memory, is_fetch ? memory->itlb : memory->dtlb, use, address)};
    if (outcome.events & only(SIM_L2_ACCESSES))
        outcome.prefetches = run_prefetchers(memory, use, address, instruction, outcome.events);
    if (is_coherence_miss)
        outcome.events |= only(SIM_COHERENCE_MISSES) | memory->l1d->miss_events[use] |
                          memory->l2->miss_events[use];
    return outcome;
}

unsigned naive_memory_prefetch(NaiveMemory *memory, AccessHint hint, uint64_t address,
                               const NaiveInstruction *instruction) {
    if (address >> USER_ADDRESS_BITS) {
        memory->coverage.prefetches_dropped++;
        return 0;
    }
    const uint64_t line = address / memory->model.line_bytes;
    const bool hits = holds(memory->l1d, line);
    refresh(memory, line);
    use_page(memory, memory->dtlb, NAIVE_LOAD, address);
    if (hits || hint != HINT_PREFETCH_L2) naive_lru_use(&memory->l1d->table, line, line);
    memory->coverage.prefetches_that_missed[hint] += !hits;
    if (hits || hint == HINT_PREFETCH_NON_TEMPORAL) return 0;
    EventSet events = naive_cache_use(memory->l2, NAIVE_LOAD, line, line);
    return run_prefetchers(memory, NAIVE_LOAD, address, instruction, events);
}

EventSet naive_memory_store_past_caches(NaiveMemory *memory, uint64_t address) {
    const uint64_t line = address / memory->model.line_bytes;
    refresh(memory, line);
    naive_memory_note_write(memory, address);
    GQueue *combining = &memory->combining_lines;
    const bool is_new = !g_queue_find(combining, GSIZE_TO_POINTER(line));
    if (is_new) g_queue_push_head(combining, GSIZE_TO_POINTER(line));
    if (combining->length > 8) g_queue_pop_tail(combining);
    memory->coverage.stores_combined += !is_new;
    if (is_new || holds(memory->l1d, line)) {
        memory->coverage.stores_that_evicted_l1 += holds(memory->l1d, line);
        memory->coverage.stores_that_evicted_below += holds(memory->llc, line);
        for (NaiveCache *cache = memory->l1d; cache; cache = cache->parent)
            naive_lru_remove(&cache->table, line, line);
    }
    return use_page(memory, memory->dtlb, NAIVE_STORE, address);
}
