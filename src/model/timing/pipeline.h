// An out-of-order core, which times one window of consecutive blocks and turns what it sees into
// costs. Instructions enter in order, start when their operands and a unit are ready, and leave in
// order. Only so many are inside at once.
#pragma once

#include "model/branch/mispredictions.h"
#include "model/timing/cost_table.h"
#include "model/timing/residency.h"

// A batch, with what the caches and the predictor made of it.
typedef struct {
    const Batch *batch;
    const MissOutcomes *outcomes;
    const Mispredictions *redirected; // mispredicted, or direct and not in the target buffer
} SimulatedBatch;

// A position in a batch: a block, the first miss that is not before it, and the first word of
// Batch.window_words that is not.
typedef struct {
    uint32_t block, miss, word;
} BatchCursor;

typedef struct Pipeline Pipeline;

Pipeline *pipeline_new(BlockTable *blocks, CostTable *costs, Residency *residency);
void pipeline_free(Pipeline *pipeline);

// Shows the front end some of the blocks that ran just before a window, in order.
void pipeline_warm(Pipeline *pipeline, const uint32_t *blocks, size_t count);

// A window starts with an empty pipeline, and may go on through several batches.
void pipeline_begin_window(Pipeline *pipeline);

// Moves the cursor on until the window is full or the batch ends. Returns whether it is full.
bool pipeline_run(Pipeline *pipeline, const SimulatedBatch *simulated, BatchCursor *cursor);

// For a full window, which has ended before this position. Costs change here and nowhere else.
void pipeline_end_window(Pipeline *pipeline, uint32_t position);
