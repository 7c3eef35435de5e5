// When the instructions of a window have been fetched and decoded.
//
//     predictor --> queue of targets --> fetch, from the op cache or the decoders --> queue of ops
//
// The predictor runs ahead of the fetches and starts their misses early, and the fetches run ahead
// of the rest of the pipeline. So a slow taken branch or a miss shows only once the queues are
// empty, as they are after a misprediction.
//
// Two small tables decide the rates: the op cache, and the first level of the target buffer. They
// are no part of the counted models. Each is kept here as a queue of the blocks that entered it
// last, which is filled from the blocks that ran just before the window.
#pragma once

#include "model/branch/core_flow.h"
#include "model/timing/times.h"

enum { FETCH_QUEUE_TARGETS = 8 };

// How much has entered each table.
typedef struct {
    uint32_t op_cache, near_targets;
} FrontEndClocks;

typedef struct {
    FrontEndClocks entered; // when the block last entered each
    uint32_t first_target;  // of an indirect branch
    bool varies;            // it has gone elsewhere since, so the target buffer cannot predict it
} FrontEndBlock;

typedef struct {
    const CpuModel *model;
    FrontEndBlock *blocks; // by Block.number
    FrontEndClocks clocks;

    Times predicted; // when the predictor came to the latest taken branch's target
    Times fetched;   // when the latest instruction is ready to enter the pipeline
    float interval;  // from one instruction of this block to the next
    // When the fetches came to each of the last targets.
    uint32_t target_count;
    Times targets[FETCH_QUEUE_TARGETS];
    uint32_t last_number;
    const CoreFlow *last; // the block before, or NULL
} FrontEnd;

// `blocks` is all zeros, with room for every block.
void front_end_init(FrontEnd *front_end, const CpuModel *model, FrontEndBlock *blocks);

// Time starts again from 0. The tables keep their contents.
void front_end_restart(FrontEnd *front_end);

// Puts a block that is not timed into the tables.
void front_end_warm(FrontEnd *front_end, const CoreFlow *flows, uint32_t block);

// Starts on a block. `entered` is when the instruction before it entered the pipeline.
void front_end_begin_block(FrontEnd *front_end, const CoreFlow *flows, uint32_t block,
                           Times entered);

// The next instruction's line takes this long to arrive.
static inline void front_end_miss(FrontEnd *front_end, float cycles) {
    front_end->fetched = later(front_end->fetched, front_end->predicted + if_missing(cycles));
}

// Returns when the block's next instruction can enter the pipeline.
static inline Times front_end_fetch(FrontEnd *front_end) {
    return front_end->fetched += front_end->interval;
}

// The predictor starts again at this time, after a misprediction.
void front_end_redirect(FrontEnd *front_end, Times resumed);
