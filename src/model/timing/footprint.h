// How much other code has run since a block last did, which is what decides whether a table still
// holds it.
//
// Block runs are divided into *epochs*. Each block's size is added to the epoch of its latest run,
// and taken from the one before. So the sum over the later epochs counts every other block once.
#pragma once

#include <stdint.h>

enum { FOOTPRINT_EPOCH_RUNS = 32, FOOTPRINT_EPOCHS = 256 };

// A footprint starts as zeros, and so does each block's epoch.
typedef struct {
    uint32_t runs;
    uint32_t epoch; // the present one, less FOOTPRINT_EPOCHS so that a block's 0 is long ago
    uint32_t sizes[FOOTPRINT_EPOCHS];
} Footprint;

static inline uint32_t footprint_now(const Footprint *footprint) {
    return footprint->epoch + FOOTPRINT_EPOCHS;
}

// A block's size must be the same at each of its runs.
static inline void footprint_add_run(Footprint *footprint, uint32_t *block_epoch, uint32_t size) {
    const uint32_t now = footprint_now(footprint);
    footprint->sizes[*block_epoch % FOOTPRINT_EPOCHS] -=
        size & -(uint32_t)(now - *block_epoch < FOOTPRINT_EPOCHS);
    footprint->sizes[now % FOOTPRINT_EPOCHS] += size;
    *block_epoch = now;
    if (++footprint->runs % FOOTPRINT_EPOCH_RUNS) return;
    footprint->sizes[++footprint->epoch % FOOTPRINT_EPOCHS] = 0;
}

// The chance that a table of this capacity has lost the block. Its sets fill unevenly, so it starts
// to lose some when it is half full, and has lost half when it is just full.
static inline float footprint_chance_of_loss(const Footprint *footprint, uint32_t block_epoch,
                                             uint32_t capacity) {
    enum { SURELY_LOST = 4 }; // times the capacity
    const uint32_t now = footprint_now(footprint);
    if (now - block_epoch >= FOOTPRINT_EPOCHS) return 1;
    // Of its own epoch, about half came after it.
    uint32_t since = footprint->sizes[block_epoch % FOOTPRINT_EPOCHS] / 2;
    for (uint32_t epoch = now; epoch != block_epoch && since < SURELY_LOST * capacity; epoch--)
        since += footprint->sizes[epoch % FOOTPRINT_EPOCHS];
    const float fullness = (float)since / (float)capacity;
    return fullness * fullness / (1 + fullness * fullness);
}
