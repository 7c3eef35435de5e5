#include "recorder/core/address_map.h"

#include "recorder/core/assert.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <string.h>
#include <sys/mman.h>

// A sorted array, in which no two mappings overlap, and no two neighbours could be one. It starts
// in static memory, since mapping a larger one makes an entry in it.
static Mapping first_mappings[1024];
static Mapping *mappings = first_mappings;
static size_t count, capacity = COUNT_OF(first_mappings);
static _Atomic uint32_t huge_version;

static bool can_join(const Mapping *lower, const Mapping *upper) {
    return lower->end == upper->start && lower->flags == upper->flags &&
           lower->definition == upper->definition;
}

// Whether that holds for the entries in [first, last) and the two around them.
static bool is_in_order(size_t first, size_t last) {
    for (size_t i = first; i <= last && i < count; i++) {
        if (mappings[i].start >= mappings[i].end) return false;
        if (i &&
            (mappings[i - 1].end > mappings[i].start || can_join(&mappings[i - 1], &mappings[i])))
            return false;
    }
    return true;
}

// The index of the lowest mapping that ends above `address`, or `count`.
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
    enum { MARGIN = 16, GROWTH = 4 }; // a change adds at most two entries
    static bool growing;
    recorder_assert(recorder_is_locked());
    if (count + MARGIN <= capacity || growing) return;
    growing = true;
    Mapping *old = mappings;
    size_t old_capacity = capacity;
    Mapping *larger = recorder_map(GROWTH * capacity * sizeof(Mapping), PROT_READ | PROT_WRITE);
    mappings = memcpy(larger, old, count * sizeof(Mapping));
    capacity *= GROWTH;
    if (old != first_mappings) recorder_unmap(old, old_capacity * sizeof(Mapping));
    growing = false;
}

// Puts `new_count` undefined entries in place of those in [first, last).
static void splice(size_t first, size_t last, size_t new_count) {
    recorder_assert(first <= last && last <= count &&
                    count + new_count - (last - first) <= capacity);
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
        if (can_join(before, &mappings[i]))
            before->end = mappings[i].end;
        else
            mappings[++kept] = mappings[i];
    }
    splice(kept + 1, end, 0);
    recorder_slow_assert(is_in_order(first, kept + 1));
}

// Puts `new_count` undefined entries in place of the range, and returns the index of the first.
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
