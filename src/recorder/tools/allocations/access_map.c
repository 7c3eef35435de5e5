#include "recorder/tools/allocations/access_map.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/allocations/sites.h"
#include "recorder/tools/common/reserve.h"

#include <string.h>

enum {
    CHUNK_BYTES_MAPPED = 1 << ACCESS_CHUNK_SHIFT,
    GRANULE_BYTES = 1 << ACCESS_GRANULE_SHIFT,
    LEAF_ENTRIES = CHUNK_BYTES_MAPPED / GRANULE_BYTES,
    LOW_BYTE_VALUES = 256,
    // For large blocks. A loop over one would wait for each count before the next if all had one
    // pair.
    LONG_PERIOD_BYTES = 64,
    // Those that nobody reads come first. That also keeps every entry above 0.
    FIRST_COUNTER = 4 * LOW_BYTE_VALUES,
    // Enough for every site, if histograms and long periods take at most half.
    MAX_COUNTERS = 1 << 30,
    MAX_OWN_LEAVES = 1 << 27, // for 256 GiB of small blocks
};

typedef struct {
    uint32_t entries[LEAF_ENTRIES];
} Leaf;

// Leaves that belong to one chunk come first, and then those that are shared, by site.
static Leaf *leaves;
static uint32_t own_leaf_count, first_free_leaf = UINT32_MAX, shared_leaf_count;
static uint32_t counter_limit = FIRST_COUNTER;

static struct {
    uint64_t *counters;
    _Atomic bool is_taken;
} counter_sets[ARENA_SLOTS];
static _Atomic unsigned counter_set_count;

void access_map_init(void) {
    const size_t table_bytes = (USER_ADDRESS_LIMIT >> ACCESS_CHUNK_SHIFT) * sizeof(uint64_t);
    reserve_at(ACCESS_EMPTY_LEAF, MAX_PAGE_BYTES + table_bytes, MAPPING_RECORDER);
    leaves = reserve((MAX_OWN_LEAVES + MAX_SITES) * sizeof(Leaf));
}

void access_map_begin_thread(Thread *thread) {
    unsigned set = 0;
    while (set < counter_set_count && counter_sets[set].is_taken) set++;
    if (set == ARENA_SLOTS)
        recorder_fail(STATUS_FAILED, "the program has more than %d threads at once", ARENA_SLOTS);
    if (set == counter_set_count) {
        counter_sets[set].counters = reserve(MAX_COUNTERS * sizeof(uint64_t));
        counter_set_count++;
    }
    counter_sets[set].is_taken = true;
    allocating_thread(thread)->counters = counter_sets[set].counters;
    allocating_thread(thread)->owns_counters = true;
}

void access_map_end_thread(Thread *thread) {
    const AllocatingThread *own = allocating_thread(thread);
    for (unsigned set = 0; own->owns_counters && set < counter_set_count; set++)
        if (counter_sets[set].counters == own->counters) counter_sets[set].is_taken = false;
}

static uint64_t *chunk_of(GuestAddress address) {
    return (uint64_t *)ACCESS_CHUNK_TABLE + (address >> ACCESS_CHUNK_SHIFT);
}

static Leaf *leaf_of(GuestAddress address) {
    return (Leaf *)(ACCESS_EMPTY_LEAF + *chunk_of(address));
}

static bool is_own_leaf(const Leaf *leaf) {
    return (uint64_t)leaf - (uint64_t)leaves < MAX_OWN_LEAVES * sizeof(Leaf);
}

// The entry with which the granule's first byte has this counter.
static uint32_t entry_for(GuestAddress granule, uint32_t counter) {
    return counter - 2 * (uint32_t)(granule % LOW_BYTE_VALUES);
}

// For a site without a histogram.
static uint32_t repeating_entry_for(GuestAddress granule, const Site *site) {
    const uint32_t offset = (uint32_t)granule & (site->accesses.period_bytes - 1);
    return entry_for(granule, site->accesses.first_counter + 2 * offset);
}

// A free leaf has the number of the next in its first entry.
static void replace_leaf(GuestAddress address, const Leaf *leaf) {
    Leaf *old = leaf_of(address);
    __atomic_store_n(chunk_of(address), (uint64_t)leaf - ACCESS_EMPTY_LEAF, __ATOMIC_RELEASE);
    if (!is_own_leaf(old)) return;
    old->entries[0] = first_free_leaf;
    first_free_leaf = (uint32_t)(old - leaves);
}

static Leaf *own_leaf_of(GuestAddress address) {
    if (is_own_leaf(leaf_of(address))) return leaf_of(address);
    if (first_free_leaf == UINT32_MAX && own_leaf_count == MAX_OWN_LEAVES)
        recorder_fail(STATUS_FAILED,
                      "the program's small blocks are spread over more than 256 GiB, "
                      "which is the most whose accesses misscope can count");
    Leaf *leaf = &leaves[first_free_leaf == UINT32_MAX ? own_leaf_count++ : first_free_leaf];
    if (first_free_leaf != UINT32_MAX) first_free_leaf = leaf->entries[0];
    *leaf = (Leaf){0};
    replace_leaf(address, leaf);
    return leaf;
}

static const Leaf *shared_leaf_of(Site *site) {
    if (!site->accesses.whole_leaf) {
        site->accesses.whole_leaf = MAX_OWN_LEAVES + shared_leaf_count++;
        for (GuestAddress i = 0; i < LEAF_ENTRIES; i++)
            leaves[site->accesses.whole_leaf].entries[i] =
                repeating_entry_for(i * GRANULE_BYTES, site);
    }
    return &leaves[site->accesses.whole_leaf];
}

// With no site, it unmaps the block.
static void map_block(const Block *block, Site *site) {
    const GuestAddress end = round_up(block->start + block->size_bytes, GRANULE_BYTES);
    for (GuestAddress at = round_down(block->start, GRANULE_BYTES); at < end;) {
        const GuestAddress stop = min_u64(end, round_up(at + 1, CHUNK_BYTES_MAPPED));
        if (stop - at == CHUNK_BYTES_MAPPED) {
            replace_leaf(at, site ? shared_leaf_of(site) : (const Leaf *)ACCESS_EMPTY_LEAF);
            at = stop;
            continue;
        }
        uint32_t *entry = &own_leaf_of(at)->entries[at / GRANULE_BYTES % LEAF_ENTRIES];
        for (; at < stop; at += GRANULE_BYTES)
            *entry++ = !site ? 0
                       : !site->accesses.histogram_bytes
                           ? repeating_entry_for(at, site)
                           : entry_for(at, site->accesses.first_counter +
                                               2 * (uint32_t)(at - block->start));
    }
}

static void give_counters(Site *site, uint64_t size_bytes) {
    const bool has_histogram =
        size_bytes <= HISTOGRAM_MAX_BYTES && counter_limit < MAX_COUNTERS / 2;
    site->accesses.period_bytes =
        size_bytes > HISTOGRAM_MAX_BYTES && counter_limit < MAX_COUNTERS / 2 ? LONG_PERIOD_BYTES
                                                                             : GRANULE_BYTES;
    const uint64_t mapped_bytes =
        has_histogram ? round_up(size_bytes, GRANULE_BYTES) : site->accesses.period_bytes;
    site->accesses.histogram_bytes = has_histogram ? (uint32_t)size_bytes : 0;
    site->accesses.first_counter = counter_limit;
    site->accesses.counter_count = 2 * (uint32_t)(mapped_bytes + ACCESS_MAX_COUNTED_BYTES);
    counter_limit += site->accesses.counter_count;
}

void access_map_add(const Block *block, bool was_resized) {
    Site *site = &sites[block->site];
    if (!site->accesses.first_counter) give_counters(site, block->size_bytes);
    if (was_resized || block->size_bytes != site->accesses.histogram_bytes ||
        block->start % GRANULE_BYTES)
        site->accesses.histogram_bytes = 0;
    map_block(block, site);
}

void access_map_remove(const Block *block) {
    map_block(block, NULL);
}

// That of its reads, or 0.
static uint32_t counter_of(GuestAddress address) {
    if (address >= USER_ADDRESS_LIMIT) return 0;
    const uint32_t entry = leaf_of(address)->entries[address / GRANULE_BYTES % LEAF_ENTRIES];
    return entry ? entry + 2 * (uint32_t)(address % LOW_BYTE_VALUES) : 0;
}

bool access_map_holds(GuestAddress address) {
    return counter_of(address);
}

// Where there is no histogram, one access of many bytes is as good as many of one byte.
void access_map_count(Thread *thread, GuestAddress start, uint64_t size_bytes, bool writes) {
    const uint32_t first = counter_of(start);
    if (!first || !size_bytes) return;
    const bool is_in_order = size_bytes <= HISTOGRAM_MAX_BYTES &&
                             counter_of(start + size_bytes - 1) == first + 2 * (size_bytes - 1);
    uint64_t *counters = allocating_thread(thread)->counters + first + writes;
    const uint64_t times = is_in_order ? 1 : size_bytes;
    counters[0] += times;
    counters[is_in_order ? 2 * size_bytes : 2] -= times;
}

size_t access_map_sum(SiteId id, SiteCounts *counts, uint16_t histogram[HISTOGRAM_MAX_BYTES]) {
    const Site *site = &sites[id];
    uint64_t reads = 0, writes = 0;
    for (uint32_t byte = 0; byte < site->accesses.counter_count / 2; byte++) {
        for (unsigned set = 0; set < counter_set_count; set++) {
            const uint64_t *pair = counter_sets[set].counters + site->accesses.first_counter;
            reads += pair[2 * (size_t)byte];
            writes += pair[2 * (size_t)byte + 1];
        }
        counts->read_bytes += reads;
        counts->written_bytes += writes;
        if (byte < site->accesses.histogram_bytes)
            histogram[byte] = (uint16_t)min_u64(reads + writes, UINT16_MAX);
    }
    return site->accesses.histogram_bytes;
}
