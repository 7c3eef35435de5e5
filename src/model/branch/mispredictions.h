// Which of a batch's blocks ended in a mispredicted branch: a bit for each position.
#pragma once

#include "model/batch.h"

#include <string.h>

typedef struct {
    uint64_t words[BATCH_MAX_BLOCKS / 64];
} Mispredictions;

static inline void mispredictions_clear(Mispredictions *set, size_t block_count) {
    memset(set->words, 0, (block_count + 63) / 64 * sizeof *set->words);
}

// It takes `missed` so that the caller needs no branch.
static inline void mispredictions_note(Mispredictions *set, size_t position, bool missed) {
    set->words[position / 64] |= (uint64_t)missed << position % 64;
}

static inline bool mispredictions_have(const Mispredictions *set, size_t position) {
    return set->words[position / 64] >> position % 64 & 1;
}
