// Goes through every access of a thread's sampled batches, beside the misses that the real caches
// had. That shows what the misses alone cannot: strides, the bytes used of a line, conflicts and
// dependences.
#pragma once

#include "collect/patterns/sites.h"
#include "model/batch.h"

typedef struct Replay Replay;

// The arguments must outlive it.
Replay *replay_new(const CpuModel *model, Sites *sites);
void replay_free(Replay *replay);

// A sample is batches that follow each other. The first only warms the shadow cache.
void replay_batch(Replay *replay, const Block *const *table, const Batch *batch,
                  const uint64_t *records);
void replay_end_sample(Replay *replay);
