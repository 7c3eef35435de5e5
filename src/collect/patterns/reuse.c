#include "collect/patterns/reuse.h"

#include "base/pages.h"

#include <glib.h>
#include <string.h>

enum {
    FIRST_SHIFT = 2,
    MAX_ITEMS = 4096,      // few enough that the tables stay in the host's L2 cache
    SLOTS = 2 * MAX_ITEMS, // of the hash table, which is thus at most half full
    TIMES = 4 * MAX_ITEMS, // when these run out, a new round renumbers the items
    SIZE_BYTES = SLOTS * sizeof(ReuseItem) + TIMES * sizeof(uint32_t),
};

void reuse_init(Reuse *reuse, unsigned idle_shift) {
    *reuse = (Reuse){.shift = FIRST_SHIFT, .idle_shift = idle_shift};
}

void reuse_clear(Reuse *reuse) {
    if (reuse->items) pages_free(reuse->items, SIZE_BYTES);
}

static void add_at(Reuse *reuse, uint32_t time, int32_t change) {
    for (; time < TIMES; time += time & -time) reuse->latest[time] += (uint32_t)change;
}

static uint32_t count_before(const Reuse *reuse, uint32_t time) {
    uint32_t count = 0;
    for (time--; time; time &= time - 1) count += reuse->latest[time];
    return count;
}

static ReuseItem *find(const Reuse *reuse, uint64_t hash) {
    size_t slot = reuse_hash(hash ^ hash >> 32) >> 32;
    while (reuse->items[slot % SLOTS].hash && reuse->items[slot % SLOTS].hash != hash) slot++;
    return &reuse->items[slot % SLOTS];
}

// Drops what is no longer followed, and renumbers the rest from 1, in their order.
static void start_round(Reuse *reuse) {
    reuse->shift += reuse->item_count == MAX_ITEMS || reuse->shift < reuse->idle_shift;
    g_autofree ReuseItem *in_order = g_new(ReuseItem, reuse->item_count);
    for (const ReuseItem *item = reuse->items; item < reuse->items + SLOTS; item++)
        if (item->hash) in_order[count_before(reuse, item->time)] = *item;
    memset(reuse->items, 0, SIZE_BYTES);
    reuse->now = 0;
    for (ReuseItem *item = in_order; item < in_order + reuse->item_count; item++) {
        if (!reuse_follows(reuse, item->hash)) continue;
        item->time = ++reuse->now;
        *find(reuse, item->hash) = *item;
        add_at(reuse, item->time, 1);
    }
    reuse->item_count = reuse->now;
}

ReuseItem *reuse_use(Reuse *reuse, uint64_t hash, uint64_t *distance) {
    if (!reuse->items) {
        reuse->items = pages_new(SIZE_BYTES);
        reuse->latest = (uint32_t *)(reuse->items + SLOTS);
    }
    while (reuse->item_count == MAX_ITEMS || reuse->now == TIMES - 1) start_round(reuse);
    ReuseItem *item = find(reuse, hash);
    *distance = 0;
    if (item->hash) {
        *distance = (uint64_t)(reuse->item_count - count_before(reuse, item->time)) << reuse->shift;
        add_at(reuse, item->time, -1);
    } else {
        item->hash = hash;
        reuse->item_count++;
    }
    item->time = ++reuse->now;
    item->uses += item->uses < UINT32_MAX;
    add_at(reuse, item->time, 1);
    return item;
}
