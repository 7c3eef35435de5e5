// A batch on its way through a thread's stages, with what the engine keeps beside it, and a pool of
// them. They are large, so they are reused.
#pragma once

#include "engine/observer.h"
#include "trace/record.h"

// What happens in the thread after the batch's last block.
typedef enum { THEN_NOTHING, THEN_MARK, THEN_SPAWN, THEN_END } Sequel;

typedef struct {
    GList link; // for the scheduler's queue; its data is the QueuedBatch

    // From the L1 stage.
    Sequel sequel;
    SimMark mark;
    struct Reader *child; // for THEN_SPAWN: not yet started
    char mark_name[REGION_NAME_BYTES + 1];
    uint64_t instructions;  // so far, where blocks are not recorded
    SimThread identity;     // as last known
    GArray *records;        // the words of the batch, if the observer wants them; else NULL
    SimObjectNews *objects; // if the observer wants them; else NULL

    // From the outer stage.
    SimCounts counts;
    BatchResult batch_result;
    bool owns_batch; // its charges and work, which else are in a CoreScratch

    Batch batch;
} QueuedBatch;

typedef struct BatchPool BatchPool;

// `claims_lines` pays if a batch may be read on another processor than the one that fills it.
BatchPool *batch_pool_new(unsigned most_kept, bool claims_lines);
void batch_pool_free(BatchPool *pool);

// Any thread may call these. The batch is empty, and has no records or objects.
QueuedBatch *batch_pool_take(BatchPool *pool);
void batch_pool_give_back(BatchPool *pool, QueuedBatch *queued);
