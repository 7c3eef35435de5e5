// Keeps a few of a run's samples whole, so that changes can be tried on them afterwards (trials.h).
// An *excerpt* is the blocks of one sample, with the address of every access.
#pragma once

#include "collect/patterns/sites.h"
#include "model/batch.h"

typedef struct {
    GPtrArray *blocks; // const Block, in the order that they ran
    GArray *records;   // uint64_t: the record of each of those
    unsigned batch_count;
    // The instruction that misses most in it, and how many misses that has had in all.
    uint64_t lead_address, lead_misses;
} Excerpt;

Excerpt *excerpt_new(void);
void excerpt_free(Excerpt *excerpt);
void excerpt_add_batch(Excerpt *excerpt, const Block *const *table, const Batch *batch,
                       const uint64_t *records);

// Takes over the excerpt. Of those with one lead the last is kept, and of all the leads the 16 that
// miss most. That is at most about 60 MiB, and mostly a tenth of it.
void excerpts_offer(GPtrArray *kept, Excerpt *excerpt);

typedef struct {
    uint64_t address;
    uint32_t site;
    uint16_t size_bytes;
    bool is_plain; // a load or a store, in a block that has no string, gather or the like
} ExcerptAccess;

// An ExcerptAccess for each AccessDefinition of each run of a block.
GArray *excerpt_accesses(const Excerpt *excerpt, Sites *sites);
