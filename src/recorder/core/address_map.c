#include "recorder/core/address_map.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <string.h>
#include <sys/mman.h>

// Sorted, disjoint, and with no two neighbours that could be one.
static Mapping first_mappings[1024];
static Mapping *mappings = first_mappings;
static size_t count, capacity = COUNT_OF(first_mappings);
static _Atomic uint32_t huge_version;

static size_t index_after(GuestAddress address) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Runs before every change, and leaves room for that change and for mapping the larger array.
static void make_room(void) {
    enum { MARGIN = 16 };
    static bool growing;
    if (count + MARGIN <= capacity || growing) return;
    growing = true;
    Mapping *old = mappings;
    size_t old_capacity = capacity;
    Mapping *larger = recorder_map(4 * capacity * sizeof(Mapping), PROT_READ | PROT_WRITE);
    mappings = memcpy(larger, old, count * sizeof(Mapping));
    capacity *= 4;
    if (old != first_mappings) recorder_unmap(old, old_capacity * sizeof(Mapping));
    growing = false;
}

// Puts `new_count` undefined entries in place of those in [first, last).
static void splice(size_t first, size_t last, size_t new_count) {
    memmove(mappings + first + new_count, mappings + last, (count - last) * sizeof(Mapping));
    count = count + new_count - (last - first);
}

// Returns the index of the first mapping at or above `address`, splitting one that spans it.
static size_t split_at(GuestAddress address) {
    size_t index = index_after(address);
    if (index == count || mappings[index].start >= address) return index;
    Mapping whole = mappings[index];
    splice(index, index + 1, 2);
    mappings[index] = mappings[index + 1] = whole;
    mappings[index].end = mappings[index + 1].start = address;
    return index + 1;
}

// Joins equal neighbours among [first, last) and the two around them.
static void join(size_t first, size_t last) {
    if (count == 0) return;
    size_t kept = first ? first - 1 : 0, end = min_u64(last + 1, count);
    for (size_t i = kept + 1; i < end; i++) {
        Mapping *before = &mappings[kept];
        if (before->end == mappings[i].start && before->flags == mappings[i].flags &&
            before->definition == mappings[i].definition)
            before->end = mappings[i].end;
        else
            mappings[++kept] = mappings[i];
    }
    splice(kept + 1, end, 0);
}

static size_t replace_range(GuestAddress start, GuestAddress end, size_t new_count) {
    make_room();
    if (address_map_flags(start, end) & MAPPING_HUGE) huge_version++;
    size_t first = split_at(start);
    splice(first, split_at(end), new_count);
    return first;
}

void address_map_set(Mapping mapping) {
    if (mapping.start >= mapping.end) return;
    size_t index = replace_range(mapping.start, mapping.end, 1);
    mappings[index] = mapping;
    join(index, index + 1);
    if (mapping.flags & MAPPING_HUGE) huge_version++;
}

void address_map_clear(GuestAddress start, GuestAddress end) {
    if (start < end) replace_range(start, end, 0);
}

void address_map_change(GuestAddress start, GuestAddress end, unsigned mask, unsigned flags) {
    if (start >= end) return;
    make_room();
    size_t first = split_at(start), last = split_at(end);
    for (size_t i = first; i < last; i++) {
        unsigned changed = (mappings[i].flags & ~mask) | flags;
        if ((changed ^ mappings[i].flags) & MAPPING_HUGE) huge_version++;
        mappings[i].flags = changed;
    }
    join(first, last);
}

const Mapping *address_map_next(GuestAddress address) {
    size_t index = index_after(address);
    return index < count ? &mappings[index] : NULL;
}

const Mapping *address_map_find(GuestAddress address) {
    const Mapping *mapping = address_map_next(address);
    return mapping && mapping->start <= address ? mapping : NULL;
}

unsigned address_map_flags(GuestAddress start, GuestAddress end) {
    unsigned flags = 0;
    for (size_t i = index_after(start); i < count && mappings[i].start < end; i++)
        flags |= mappings[i].flags;
    return flags;
}

bool address_map_is_free(GuestAddress start, GuestAddress end) {
    const Mapping *mapping = address_map_next(start);
    return !mapping || mapping->start >= end;
}

GuestAddress address_map_find_room(GuestAddress floor, GuestAddress ceiling, uint64_t size_bytes,
                                   uint64_t alignment) {
    size_t index = index_after(ceiling);
    if (index < count) ceiling = min_u64(ceiling, mappings[index].start);
    while (ceiling >= floor && ceiling - floor >= size_bytes) {
        GuestAddress start = round_down(ceiling - size_bytes, alignment);
        if (index == 0 || mappings[index - 1].end <= start) return start >= floor ? start : 0;
        ceiling = mappings[--index].start;
    }
    return 0;
}

uint64_t address_map_total_bytes(unsigned mask, unsigned flags) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        if ((mappings[i].flags & mask) == flags) total += mappings[i].end - mappings[i].start;
    return total;
}

uint32_t address_map_huge_version(void) {
    return atomic_load_explicit(&huge_version, memory_order_relaxed);
}
