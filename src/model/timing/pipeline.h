// An out-of-order core, which times one window of consecutive blocks and turns what it sees into
// prices. Instructions enter in order, start when their operands and a unit are ready, and leave in
// order; a limited number are inside at once.
#pragma once

#include "model/timing/prices.h"

// About how many instructions a window takes. A miss counts as two more.
enum { WINDOW_STEPS = 2048 };

typedef struct Pipeline Pipeline;

Pipeline *pipeline_new(BlockTable *blocks, Prices *prices);
void pipeline_free(Pipeline *pipeline);

// Shows the prefetchers the misses that come just before a window.
void pipeline_train(Pipeline *pipeline, const Batch *batch, size_t from_miss, size_t to_miss);

void pipeline_begin_window(Pipeline *pipeline);

// A place in a batch: a block, and the first miss that is not before it.
typedef struct {
    uint32_t block, miss;
} Cursor;

// Moves the cursor on until the window is full, which it returns, or the batch ends.
bool pipeline_run(Pipeline *pipeline, const CoreScratch *scratch, const Batch *batch,
                  Cursor *cursor);

// Prices change here and nowhere else.
void pipeline_end_window(Pipeline *pipeline);
