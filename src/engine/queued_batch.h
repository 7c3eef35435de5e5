// A batch on its way through a thread's stages, with what the engine keeps beside it, and a pool of
// them. They are large, so they are reused.
#pragma once

#include "engine/observer_list.h"
#include "model/uncore/timed_batch.h"

// What happens in the thread after the batch's last block.
typedef enum { THEN_NOTHING, THEN_THREAD_EVENT, THEN_SPAWN, THEN_END } BatchSequel;

typedef struct {
    GList link; // for the scheduler's queue; its data is the QueuedBatch

    // From the L1 stage.
    BatchSequel sequel;
    ThreadEvent event;          // for THEN_THREAD_EVENT
    struct ThreadReader *child; // for THEN_SPAWN
    GArray *pending_calls;      // SimCall, for that event; or NULL
    // Since the batch before: what the recorder has counted itself.
    uint64_t counted_instructions, syscalls;
    uint64_t uncharged_spin; // for THEN_END
    SimThread identity;      // as last known
    ObserverCargo cargo;
    // These are zeros unless the thread is in a group (thread_group.h).
    TimedBatch timed;
    uint64_t order; // among the batches of all its threads, if they have slices

    // From the outer stage.
    SimCounts counts;
    BatchResult batch_result;
    bool owns_result; // its events and work, which else are in a CoreScratch

    Batch batch;
} QueuedBatch;

typedef struct BatchPool BatchPool;

// `claims_lines` pays if a batch may be read on another processor than the one that fills it.
BatchPool *batch_pool_new(unsigned most_kept, bool claims_lines);
void batch_pool_free(BatchPool *pool);

// Any thread may call these. The batch is empty, and so is its cargo.
QueuedBatch *batch_pool_take(BatchPool *pool);
void batch_pool_give_back(BatchPool *pool, QueuedBatch *queued);
// Frees those beyond `most_kept`, so that a burst of threads does not leave its backlog behind.
void batch_pool_trim(BatchPool *pool);
