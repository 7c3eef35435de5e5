#include "recorder/tools/allocations/live_blocks.h"

#include "recorder/tools/common/reserve.h"

#include <string.h>

enum { MAX_BLOCKS = 1 << 29, LEAST_BUCKETS = 1 << 10 };

// A hash table with chains, which can grow where it is. Entry 0 ends a chain.
typedef struct {
    Block block; // its start is 0 in a free entry
    uint32_t next;
} Entry;

static Entry *entries;
static uint32_t *buckets;
static uint32_t entry_limit = 1, first_free, bucket_count = LEAST_BUCKETS;

void live_blocks_init(void) {
    entries = reserve(MAX_BLOCKS * sizeof *entries);
    buckets = reserve(MAX_BLOCKS * sizeof *buckets);
}

// Blocks of one page get neighbouring buckets, since a program tends to free them together.
static uint32_t *bucket_of(GuestAddress start) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15); // Fibonacci hashing
    return &buckets[((start >> 4) + ((start >> 12) * golden_ratio >> 32)) & (bucket_count - 1)];
}

static void link_entry(uint32_t index) {
    uint32_t *bucket = bucket_of(entries[index].block.start);
    entries[index].next = *bucket;
    *bucket = index;
}

static void relink_entries(uint32_t new_bucket_count) {
    bucket_count = new_bucket_count;
    memset(buckets, 0, bucket_count * sizeof *buckets);
    for (uint32_t index = 1; index < entry_limit; index++)
        if (entries[index].block.start) link_entry(index);
}

void live_blocks_clear(void) {
    entry_limit = 1;
    first_free = 0;
    relink_entries(LEAST_BUCKETS);
}

void live_blocks_add(const Block *block) {
    if (!first_free && entry_limit == MAX_BLOCKS)
        recorder_fail(STATUS_FAILED,
                      "the program holds more than %d blocks at once, which is the most that "
                      "misscope can follow",
                      MAX_BLOCKS);
    if (!first_free && entry_limit == bucket_count) relink_entries(2 * bucket_count);
    const uint32_t index = first_free ? first_free : entry_limit++;
    if (first_free) first_free = entries[index].next;
    entries[index].block = *block;
    link_entry(index);
}

// Where the block's index is kept; that is 0 if there is no such block.
static uint32_t *link_to(GuestAddress start) {
    uint32_t *link = bucket_of(start);
    while (*link && entries[*link].block.start != start) link = &entries[*link].next;
    return link;
}

bool live_blocks_take(GuestAddress start, Block *block) {
    uint32_t *link = link_to(start);
    const uint32_t index = *link;
    if (!index) return false;
    *block = entries[index].block;
    *link = entries[index].next;
    entries[index].block.start = 0;
    entries[index].next = first_free;
    first_free = index;
    return true;
}

const Block *live_blocks_find(GuestAddress start) {
    const uint32_t index = *link_to(start);
    return index ? &entries[index].block : NULL;
}
