// An out-of-order core, which times one window of consecutive blocks and turns what it sees into
// costs. Instructions enter in order, start when their operands and a unit are ready, and leave in
// order. Only so many are inside at once.
#pragma once

#include "model/branch/mispredictions.h"
#include "model/timing/cost_table.h"

// A batch, with what the caches and the predictor made of it.
typedef struct {
    const Batch *batch;
    const MissOutcomes *outcomes;
    const Mispredictions *mispredicted;
} SimulatedBatch;

// A position in a batch: a block, and the first miss that is not before it.
typedef struct {
    uint32_t block, miss;
} BatchCursor;

typedef struct Pipeline Pipeline;

Pipeline *pipeline_new(BlockTable *blocks, CostTable *costs);
void pipeline_free(Pipeline *pipeline);

// Shows the prefetcher the misses that come before a window, so that it does not start cold.
void pipeline_train(Pipeline *pipeline, const Batch *batch, size_t from_miss, size_t to_miss);

// A window starts with an empty pipeline, and may go on through several batches.
void pipeline_begin_window(Pipeline *pipeline);

// Moves the cursor on until the window is full or the batch ends. Returns whether it is full.
bool pipeline_run(Pipeline *pipeline, const SimulatedBatch *simulated, BatchCursor *cursor);

// For a full window. Costs change here and nowhere else.
void pipeline_end_window(Pipeline *pipeline);
