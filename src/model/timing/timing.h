// The cycle estimate of one core. It reads what the other models found, and changes none of it.
//
// A pipeline is too slow to run all the time. So it times a short *window* now and then, to learn
// what each block, miss and misprediction costs, and all of them are counted at those costs.
//
//     window_chooser.h --when--> pipeline.h --window.h--> cost_table.h --> every block and miss
//     (in the L1 stage)           |       |
//                        front_end.h    load_store_unit.h: store_queue.h, miss_timer.h
//                                                                             |
//                                                            residency.h --> memory_timing.h
//
// The result depends only on what the thread has run so far, and not on where batches end.
// docs/internals/pipeline.md describes the model.
#pragma once

#include "model/timing/pipeline.h"

// How many of the blocks before a window the front end is shown. They are several times what an op
// cache holds.
enum { WARMING_BLOCKS = 2048 };

typedef struct {
    uint64_t branch, cache, tlb, fetch;
} DelayCycles;

typedef struct {
    BlockTable *blocks;
    CostTable costs;
    Residency residency;
    Pipeline *pipeline; // NULL until it is needed
    bool is_in_window;
    // The last blocks of the batches before, since the last window. There is room for twice as
    // many as are needed, so that short batches seldom have to move them.
    uint32_t *earlier_blocks, earlier_count;
    DelayCycles
        carried; // delays are counted in whole cycles, and these hundredths are left over so far
} Timing;

// `flows` are the core's, and have each block by the time that it comes here.
void timing_init(Timing *timing, BlockTable *blocks, CoreFlow *flows, Carver *carver);
// This is also safe for one that is all zeros.
void timing_clear(Timing *timing);

// A Miss has cache cycles, TLB cycles, and either fetch cycles or a chained miss. A branch has its
// own cycles, or cache and fetch cycles. One more event may be written and not kept.
enum { MAX_TIMING_EVENTS = 3 * BATCH_MAX_MISSES + 2 * BATCH_MAX_BLOCKS + 1 };

// Where the estimate says which instructions its cycles belong to.
typedef struct {
    AttributedEvent *next_event; // it moves past those that are written
    uint32_t *work;              // as in a BatchResult
} TimingAttribution;

// Adds to `counts` the cycles of a batch whose blocks have this much work, at the costs that they
// had before it. `attribution` may be NULL, which is quicker and gives the same counts.
void timing_take_batch(Timing *timing, const SimulatedBatch *simulated, uint64_t work,
                       TimingAttribution *attribution, SimCounts *counts);
