// The two stages that follow a thread's L1 stage. Each takes the thread's batches in order.
#pragma once

#include "engine/reader.h"

// Runs the batch through the lower levels, the predictor and the cycle estimate. Its result is in
// `scratch`, unless the stage `runs_ahead`, and so will use that for another batch first.
void outer_stage_run(ThreadReader *reader, QueuedBatch *queued, CoreScratch *scratch,
                     bool runs_ahead);

// Shows the batch to the observers, and acts on its sequel. After the thread's last batch, adds the
// thread to the run's result.
void observer_stage_run(ThreadReader *reader, QueuedBatch *queued);
