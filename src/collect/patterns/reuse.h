// Reuse distances: how many other lines (or pages) are used between two uses of one.
//
// Only the items whose hash is below a threshold are followed, and distances are scaled up. The
// threshold falls as a run goes on, so memory is fixed and the time for each use is small.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t hash; // 0 in a free entry
    uint32_t time; // of its last use
    uint32_t uses;
    uint32_t notes[2]; // the caller's; 0 at first
} ReuseItem;

typedef struct {
    unsigned shift;      // one item in 2^shift is followed
    unsigned idle_shift; // it rises to this to save time, and further only to save memory
    uint32_t now, item_count;
    ReuseItem *items; // NULL until the first use
    uint32_t *latest; // a Fenwick tree over time, with a 1 at each item's last use
} Reuse;

void reuse_init(Reuse *reuse, unsigned idle_shift);
void reuse_clear(Reuse *reuse);

// Spreads evenly spaced numbers evenly, so that a sample of an array is a fair one.
static inline uint64_t reuse_hash(uint64_t number) {
    return (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline bool reuse_follows(const Reuse *reuse, uint64_t hash) {
    return hash <= UINT64_MAX >> reuse->shift;
}

// Uses an item that is followed. `*distance` counts the item itself, and is 0 at its first use.
// The item is valid until the next call.
ReuseItem *reuse_use(Reuse *reuse, uint64_t hash, uint64_t *distance);
