#include "recorder/core/code_cache.h"

#include "recorder/arch/x86_64/link.h"
#include "recorder/arch/x86_64/translate.h"
#include "recorder/core/address_map.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"
#include "trace/definition.h"

#include <sys/mman.h>

// A program address that has been translated since the last flush.
typedef struct {
    GuestAddress pc;
    uint32_t next;     // in its bucket
    uint32_t fragment; // the live translation, or 0
    // The first translation. Once dead it jumps to the live one, and the other dead ones jump to
    // it, so that chains stay short however often the code changes.
    uint32_t first_fragment;
    bool in_lookup_table;
} Site;

// Neighbouring addresses share a bucket or a page of buckets, so a range is quick to search.
enum { BUCKET_SHIFT = 2, BUCKETS = 1 << 20 };

static struct {
    uint8_t *code, *code_end, *stubs, *stubs_end;
    uint32_t *buckets;
    Site *sites;         // from index 1
    Fragment *fragments; // from index 1, by rising address
    Mark *marks, *marks_end;
    uint32_t site_count, capacity;
    _Atomic uint32_t fragment_count;
    uint32_t generation;
    CodeSpace space;
} cache;

static void start_empty(void) {
    cache.site_count = 0;
    cache.fragment_count = 0;
    cache.space = (CodeSpace){
        .code = cache.code,
        .stubs = cache.stubs,
        .marks = cache.marks,
        .lookup_table = cache.space.lookup_table,
    };
    lookup_table_reset(&cache.space);
}

void cache_init(void) {
    enum { RW = PROT_READ | PROT_WRITE };
    size_t code_bytes = round_up(recorder.settings.code_cache_bytes, PAGE_BYTES);
    size_t code_room = round_up(code_bytes, HUGE_PAGE_BYTES), stub_bytes = code_bytes / 2;
    size_t total_bytes = code_room + LOOKUP_TABLE_BYTES + stub_bytes + HUGE_PAGE_BYTES;
    uint8_t *memory = recorder_map(total_bytes, RW | PROT_EXEC);
    SYS(SYS_madvise, memory, total_bytes, MADV_HUGEPAGE);
    cache.code = (uint8_t *)round_up((uint64_t)memory, HUGE_PAGE_BYTES);
    cache.code_end = cache.code + code_bytes;
    cache.space.lookup_table = (const uint8_t **)(cache.code + code_room);
    cache.stubs = cache.code + code_room + LOOKUP_TABLE_BYTES;
    cache.stubs_end = cache.stubs + stub_bytes;

    cache.capacity = (uint32_t)(code_bytes / 64);
    cache.buckets = recorder_map(BUCKETS * sizeof *cache.buckets, RW);
    cache.sites = recorder_map(cache.capacity * sizeof(Site), RW);
    cache.fragments = recorder_map(cache.capacity * sizeof(Fragment), RW);
    cache.marks = recorder_map(code_bytes / 8 * sizeof(Mark), RW);
    cache.marks_end = cache.marks + code_bytes / 8;
    start_empty();
}

uint32_t cache_generation(void) {
    return cache.generation;
}

const uint8_t *cache_lookup_entry(GuestAddress pc) {
    return __atomic_load_n(&cache.space.lookup_table[pc % LOOKUP_TABLE_ENTRIES], __ATOMIC_ACQUIRE);
}

bool cache_holds(const uint8_t *code) {
    return code >= cache.code && code < cache.code_end;
}

const Fragment *cache_fragment_at(const uint8_t *code) {
    uint32_t low = 1, high = atomic_load_explicit(&cache.fragment_count, memory_order_acquire);
    while (low < high) {
        uint32_t middle = (low + high + 1) / 2;
        if (cache.fragments[middle].start <= code)
            low = middle;
        else
            high = middle - 1;
    }
    return &cache.fragments[low];
}

static bool any_thread_in_cache(void) {
    for (Thread *thread = thread_first(); thread; thread = thread->next)
        if (atomic_load(&thread->in_cache)) return true;
    return false;
}

// A thread faults at its next instruction, and its signal handler takes it out.
void cache_evict_threads(void) {
    if (!any_thread_in_cache()) return;
    size_t size_bytes = (size_t)(cache.code_end - cache.code);
    SYS(SYS_mprotect, cache.code, size_bytes, PROT_READ | PROT_WRITE);
    while (any_thread_in_cache()) SYS(SYS_sched_yield);
    SYS(SYS_mprotect, cache.code, size_bytes, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static void flush_if_full(void) {
    // A step adds at most a look-up entry and a block.
    if (cache.space.code + FRAGMENT_MAX_BYTES <= cache.code_end &&
        cache.space.stubs + FRAGMENT_MAX_STUB_BYTES <= cache.stubs_end &&
        cache.space.marks + FRAGMENT_MAX_MARKS <= cache.marks_end &&
        cache.fragment_count + 3 < cache.capacity)
        return;
    cache_evict_threads();
    SYS(SYS_madvise, cache.buckets, BUCKETS * sizeof *cache.buckets, MADV_DONTNEED);
    cache.generation++;
    start_empty();
}

static uint32_t *bucket_of(GuestAddress pc) {
    return &cache.buckets[(pc >> BUCKET_SHIFT) % BUCKETS];
}

static Site *find_site(GuestAddress pc) {
    for (uint32_t index = *bucket_of(pc); index; index = cache.sites[index].next)
        if (cache.sites[index].pc == pc) return &cache.sites[index];
    return NULL;
}

uint8_t *cache_find(GuestAddress pc) {
    const Site *site = find_site(pc);
    return site && site->fragment ? cache.fragments[site->fragment].entry : NULL;
}

static uint32_t publish(const Fragment *fragment) {
    uint32_t index = cache.fragment_count + 1;
    cache.fragments[index] = *fragment;
    atomic_store_explicit(&cache.fragment_count, index, memory_order_release);
    return index;
}

static void kill_block(Site *site) {
    uint8_t *first = cache.fragments[site->first_fragment].entry;
    uint8_t *entry = cache.fragments[site->fragment].entry;
    cache.space.tail.jump = NULL;
    link_divert_entry(first, link_entry_stub(&cache.space, site->pc));
    if (entry != first) link_divert_entry(entry, first);
    site->fragment = 0;
}

// Returns false if it had to flush, which leaves nothing to invalidate.
static bool kill_if_overlapping(Site *site, GuestAddress start, GuestAddress end) {
    if (!site->fragment || site->pc >= end ||
        site->pc + cache.fragments[site->fragment].size_bytes <= start)
        return true;
    uint32_t generation = cache.generation;
    flush_if_full();
    if (generation != cache.generation) return false;
    kill_block(site);
    return true;
}

void cache_invalidate(GuestAddress start, GuestAddress end) {
    if (!(address_map_flags(start, end) & MAPPING_EXECUTE)) return;
    GuestAddress lowest = start - min_u64(start, BLOCK_MAX_BYTES);
    if ((end - lowest) >> BUCKET_SHIFT > cache.site_count) {
        for (uint32_t index = 1; index <= cache.site_count; index++)
            if (!kill_if_overlapping(&cache.sites[index], start, end)) return;
        return;
    }
    for (GuestAddress pc = round_down(lowest, 1 << BUCKET_SHIFT); pc < end; pc += 1 << BUCKET_SHIFT)
        for (uint32_t index = *bucket_of(pc); index; index = cache.sites[index].next)
            if (!kill_if_overlapping(&cache.sites[index], start, end)) return;
}

static Site *add_site(GuestAddress pc) {
    Site *site = &cache.sites[++cache.site_count];
    *site = (Site){.pc = pc, .next = *bucket_of(pc)};
    *bucket_of(pc) = cache.site_count;
    return site;
}

static Site *add_block(Site *site, const Source *source) {
    Fragment fragment = translate_block(&cache.space, source);
    if (!site) site = add_site(source->pc);
    site->fragment = publish(&fragment);
    if (site->first_fragment)
        link_divert_entry(cache.fragments[site->first_fragment].entry, fragment.entry);
    else
        site->first_fragment = site->fragment;
    return site;
}

static bool still_valid(const Arrival *arrival, ArrivalKind kind) {
    return arrival->kind == kind && arrival->generation == cache.generation;
}

const uint8_t *cache_entry(GuestAddress pc, const Arrival *arrival, FetchFault *fault) {
    flush_if_full();
    Site *site = find_site(pc);
    if (still_valid(arrival, ARRIVED_STALE) &&
        cache_fragment_at(arrival->site) == &cache.fragments[site->fragment])
        kill_block(site);

    uint8_t *entry = cache_find(pc);
    Source source;
    if (!entry && !source_fetch(&source, pc, fault)) return NULL;

    bool needs_link = still_valid(arrival, ARRIVED_BY_LINK) && recorder_uses(OPTIMISATION_LINKING);
    bool needs_lookup = arrival->kind == ARRIVED_BY_LOOKUP && !(site && site->in_lookup_table) &&
                        recorder_uses(OPTIMISATION_INLINE_LOOKUP);
    if (needs_link && !entry && thread_is_alone() && recorder_uses(OPTIMISATION_FALL_THROUGH))
        needs_link = !link_fall_through(&cache.space, arrival->site);
    Fragment lookup;
    if (needs_lookup) {
        lookup = lookup_entry_emit(&cache.space, pc, entry);
        publish(&lookup);
    }
    if (!entry) {
        site = add_block(site, &source);
        entry = cache.fragments[site->fragment].entry;
    }
    if (needs_lookup) {
        lookup_table_add(&cache.space, &lookup);
        site->in_lookup_table = true;
    }
    if (needs_link) link_patch(arrival->site, entry);
    return entry;
}
