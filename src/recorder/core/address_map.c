#include "recorder/core/address_map.h"

#include "recorder/core/assert.h"
#include "recorder/core/mapping_tree.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <string.h>
#include <sys/mman.h>

// No two mappings overlap, and no two neighbours could be one. The tree starts in static memory,
// since mapping more room for it makes an entry in it.
static MappingNode first_nodes[1024];
static MappingTree tree = {.nodes = first_nodes, .capacity = COUNT_OF(first_nodes)};
static _Atomic uint32_t huge_version;
static uint64_t bytes_by_flags[MAPPING_FIRST_TOOL_FLAG];

// Runs before every change, and leaves room for that change and for mapping the larger array.
static void make_room(void) {
    enum { MARGIN = 16, GROWTH = 4 }; // a change adds at most two entries
    static bool growing;
    recorder_assert(recorder_is_locked());
    if (tree.used + MARGIN <= tree.capacity || growing) return;
    growing = true;
    MappingNode *old = tree.nodes;
    size_t old_bytes = tree.capacity * sizeof *old;
    tree.nodes = memcpy(recorder_map(GROWTH * old_bytes, PROT_READ | PROT_WRITE), old, old_bytes);
    tree.capacity *= GROWTH;
    if (old != first_nodes) recorder_unmap(old, old_bytes);
    growing = false;
}

static void add(Mapping mapping) {
    recorder_assert(mapping.start < mapping.end && tree.used + 1 < tree.capacity);
    recorder_slow_assert(address_map_is_free(mapping.start, mapping.end));
    bytes_by_flags[mapping.flags % MAPPING_FIRST_TOOL_FLAG] += mapping.end - mapping.start;
    mapping_tree_insert(&tree, mapping);
}

static Mapping take_out(const Mapping *found) {
    Mapping mapping = *found;
    bytes_by_flags[mapping.flags % MAPPING_FIRST_TOOL_FLAG] -= mapping.end - mapping.start;
    mapping_tree_remove(&tree, mapping.start);
    return mapping;
}

static void clear(GuestAddress start, GuestAddress end) {
    for (const Mapping *found; (found = address_map_next(start)) && found->start < end;) {
        Mapping old = take_out(found);
        if (old.start < start) add((Mapping){old.start, start, old.flags, old.definition});
        if (old.end > end) add((Mapping){end, old.end, old.flags, old.definition});
    }
}

static bool is_alike(const Mapping *neighbour, const Mapping *mapping) {
    return neighbour && neighbour->flags == mapping->flags &&
           neighbour->definition == mapping->definition;
}

static void replace(Mapping mapping) {
    clear(mapping.start, mapping.end);
    const Mapping *below = address_map_find(mapping.start - 1);
    if (is_alike(below, &mapping)) mapping.start = take_out(below).start;
    const Mapping *above = address_map_find(mapping.end);
    if (is_alike(above, &mapping)) mapping.end = take_out(above).end;
    add(mapping);
}

void address_map_set(Mapping mapping) {
    if (mapping.start >= mapping.end) return;
    make_room();
    if ((address_map_flags(mapping.start, mapping.end) | mapping.flags) & MAPPING_HUGE)
        huge_version++;
    replace(mapping);
}

void address_map_clear(GuestAddress start, GuestAddress end) {
    if (start >= end) return;
    make_room();
    if (address_map_flags(start, end) & MAPPING_HUGE) huge_version++;
    clear(start, end);
}

void address_map_change(GuestAddress start, GuestAddress end, unsigned mask, unsigned flags) {
    make_room();
    for (const Mapping *old; start < end && (old = address_map_next(start)) && old->start < end;) {
        Mapping changed = {max_u64(start, old->start), min_u64(end, old->end),
                           (old->flags & ~mask) | flags, old->definition};
        start = changed.end;
        if ((changed.flags ^ old->flags) & MAPPING_HUGE) huge_version++;
        if (changed.flags != old->flags) replace(changed);
    }
}

const Mapping *address_map_next(GuestAddress address) {
    return mapping_tree_next(&tree, address);
}

const Mapping *address_map_next_with(GuestAddress address, unsigned flags) {
    return mapping_tree_next_with(&tree, address, flags);
}

const Mapping *address_map_find(GuestAddress address) {
    const Mapping *mapping = address_map_next(address);
    return mapping && mapping->start <= address ? mapping : NULL;
}

unsigned address_map_flags(GuestAddress start, GuestAddress end) {
    return mapping_tree_flags(&tree, start, end);
}

bool address_map_is_free(GuestAddress start, GuestAddress end) {
    const Mapping *mapping = address_map_next(start);
    return !mapping || mapping->start >= end;
}

GuestAddress address_map_find_room(GuestAddress floor, GuestAddress ceiling, uint64_t size_bytes,
                                   uint64_t alignment) {
    return mapping_tree_find_room(&tree, floor, ceiling, size_bytes, alignment);
}

uint64_t address_map_total_bytes(unsigned mask, unsigned flags) {
    recorder_assert(mask < MAPPING_FIRST_TOOL_FLAG);
    uint64_t total = 0;
    for (unsigned each = 0; each < COUNT_OF(bytes_by_flags); each++)
        if ((each & mask) == flags) total += bytes_by_flags[each];
    return total;
}

uint32_t address_map_huge_version(void) {
    return atomic_load_explicit(&huge_version, memory_order_relaxed);
}

void *recorder_map(size_t size_bytes, int protection) {
    long memory = SYS(SYS_mmap, 0, size_bytes, protection,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (sys_failed(memory))
        recorder_fail(STATUS_FAILED,
                      "the recorder could not map %zu KiB of memory (%s); raise the limit on "
                      "address space (ulimit -v) or on mappings (vm.max_map_count)",
                      size_bytes / 1024, strerrordesc_np((int)-memory));
    address_map_set((Mapping){.start = (uint64_t)memory,
                              .end = (uint64_t)memory + round_up(size_bytes, arch_page_bytes()),
                              .flags = MAPPING_RECORDER});
    return (void *)memory;
}

void recorder_unmap(void *memory, size_t size_bytes) {
    SYS(SYS_munmap, memory, size_bytes);
    address_map_clear((uint64_t)memory, (uint64_t)memory + round_up(size_bytes, arch_page_bytes()));
}
