// The cycle estimate of one core. It reads what the other models found, and changes none of it.
//
// Every block run, miss and misprediction is charged the price that its place in the code has at
// that moment. What is charged depends only on what the thread has run so far, not on where
// batches end. docs/cycles.md describes the model.
#pragma once

#include "model/core.h"
#include "model/predictor.h"

typedef struct Timing Timing;

// `flows` are the core's, and have each block by the time it comes here.
Timing *timing_new(BlockTable *blocks, const CoreFlow *flows);
void timing_free(Timing *timing);

// Takes a batch whose outcomes and mispredictions are in `scratch`, and whose blocks have this
// many instructions. If `itemises`, it also leaves its charges and each block's work there.
void timing_take_batch(Timing *timing, CoreScratch *scratch, const Batch *batch,
                       uint64_t instructions, bool itemises, SimCounts *counts);
