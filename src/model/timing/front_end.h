// When the instructions of a window have been fetched and decoded.
//
//     predictor --> queue of blocks --> fetch, from the op cache or the decoders --> queue of ops
//
// The predictor runs ahead of the fetches and starts their misses early, and the fetches run ahead
// of the rest of the pipeline. So a slow taken branch or a miss shows only once the queues are
// empty, as they are after a misprediction.
//
// Two small tables decide the rates: the op cache, and the first level of the target buffer. They
// are no part of the counted models. A block takes the mean of a hit and a miss there, by the
// chance that follows from how much other code has run since it last did. That is known from the
// blocks just before the window, and depends on no address.
#pragma once

#include "model/branch/core_flow.h"
#include "model/timing/footprint.h"
#include "model/timing/times.h"

// How far the predictor can be ahead of the fetches. Code that misses L1 comes in about this many
// lines at a time.
enum { FETCH_QUEUE_BLOCKS = 4 };

typedef struct {
    uint32_t op_epoch, target_epoch; // in the two footprints
    uint32_t last_target;            // of an indirect branch
    // One change is no sign that it varies. A lazily bound call makes one, and whether a window
    // sees that is luck, which would set its cost for the whole run.
    bool has_changed;
    bool varies; // it has changed again, so the target buffer alone cannot predict it
} FrontEndBlock;

typedef struct {
    const CpuModel *model;
    FrontEndBlock *blocks; // by Block.number
    Footprint ops, targets;

    Times predicted;    // when the predictor came to the latest taken branch's target
    Times fetched;      // when the latest instruction is ready to enter the pipeline
    Times line_arrived; // the latest that missed
    float interval;     // from one instruction of this block to the next
    // When the fetches came to each of the last blocks.
    uint32_t queued_count;
    Times queued[FETCH_QUEUE_BLOCKS];
    uint32_t last_number;
    const CoreFlow *last; // the block before, or NULL
} FrontEnd;

// `blocks` is all zeros, with room for every block.
void front_end_init(FrontEnd *front_end, const CpuModel *model, FrontEndBlock *blocks);

// Time starts again from 0. The tables keep their contents.
void front_end_restart(FrontEnd *front_end);
// The next block that it is shown may come much later, and is not where the last one went.
void front_end_skip(FrontEnd *front_end);

// Puts blocks that are not timed into the tables.
void front_end_warm(FrontEnd *front_end, const CoreFlow *flows, const uint32_t *blocks,
                    size_t count);

// Starts on a block. `entered` is when the instruction before it entered the pipeline.
void front_end_begin_block(FrontEnd *front_end, const CoreFlow *flows, uint32_t block,
                           uint32_t size_bytes, Times entered);

// The next instruction's translation and then its line take this long.
void front_end_miss(FrontEnd *front_end, float tlb_cycles, float cache_cycles);

// Returns when the block's next instruction can enter the pipeline.
static inline Times front_end_fetch(FrontEnd *front_end) {
    return front_end->fetched += front_end->interval;
}

// The predictor starts again at this time, after a misprediction.
void front_end_redirect(FrontEnd *front_end, Times resumed);
