// A batch as the interleaver sees it: its shared accesses and the points at which its thread waited
// for others, each at a simulated time.
//
// That time only has to keep the threads roughly in step, and it must be known before the outer
// stage has run. So it is not the cycle estimate, but a fixed price for each instruction and for
// each first-level miss. It is counted in whole *ticks*, so that no sum depends on where batches
// end.
#pragma once

#include "model/batch.h"
#include "model/block_table.h"

#include <glib.h>

enum { TICKS_PER_CYCLE = 4 };

static inline uint32_t ticks_of_centicycles(uint32_t centicycles) {
    return centicycles / (100 / TICKS_PER_CYCLE);
}

typedef enum {
    THREAD_PASSES, // it only shows how far the thread has got
    THREAD_WAKES,  // the thread makes a system call that may end another's wait
    THREAD_WAITED, // it has slept, until the point `after`
    THREAD_SPUN,   // it has busy-waited, perhaps for a write to one of `lines`
} ThreadPointKind;

enum { MAX_AWAITED_LINES = 4 };

// See trace/thread_event.h.
typedef struct {
    ThreadPointKind kind;
    uint32_t blocks_before, misses_before, shared_before; // in the batch
    uint32_t time;
    uint32_t line_count;
    uint64_t number, after;
    uint64_t lines[MAX_AWAITED_LINES];
} ThreadPoint;

typedef struct {
    Batch *batch;
    GArray *points; // ThreadPoint, in order; or NULL
    uint32_t ticks; // of the whole
    // What happens in the thread after the batch.
    bool ends_epoch, ends_thread;
    struct InterleavedThread *child; // it starts this thread; or NULL

    GList link;           // for the interleaver
    _Atomic bool is_done; // the interleaver's last use of it
} TimedBatch;

// Adds a point after all that the batch has so far.
void timed_batch_add_point(TimedBatch *timed, ThreadPoint point);

// Fills in the times, and SHARED_IS_LOCKED, once the batch is complete.
void timed_batch_finish(TimedBatch *timed, BlockTable *table);

void timed_batch_clear(TimedBatch *timed);
