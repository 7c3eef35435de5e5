#include "recorder/tools/heap/named_ranges.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

enum { MAX_NAMED_RANGES = 1 << 16 };

static NamedRange ranges[MAX_NAMED_RANGES];
static uint64_t used_count, lowest_free;

uint64_t named_ranges_add(GuestAddress start, uint64_t size_bytes, GuestAddress name,
                          StackId stack) {
    while (lowest_free < used_count && ranges[lowest_free].size_bytes) lowest_free++;
    if (!start || !size_bytes || lowest_free == MAX_NAMED_RANGES) return UINT64_MAX;
    NamedRange *range = &ranges[lowest_free];
    *range = (NamedRange){start, size_bytes, stack, ""};
    guest_read_string(range->name, name, sizeof range->name);
    used_count = max_u64(used_count, lowest_free + 1);
    return lowest_free;
}

bool named_ranges_discard(uint64_t handle) {
    if (handle >= used_count || !ranges[handle].size_bytes) return false;
    ranges[handle].size_bytes = 0;
    lowest_free = min_u64(lowest_free, handle);
    return true;
}

const NamedRange *named_ranges_find(GuestAddress address) {
    for (const NamedRange *range = ranges; range < ranges + used_count; range++)
        if (address - range->start < range->size_bytes) return range;
    return NULL;
}
