// Merges the batches of one address space's threads by simulated time, and shows their shared
// accesses to the directory in that order.
//
// Each thread has a clock, and the one whose next access is the earliest goes next. So threads that
// could run side by side do so here, however the host happened to schedule them. Only waiting
// orders them otherwise. A thread that has waited is *parked* until the end of its wait comes:
//
//     thread A   ..........wakes (7)..................write.................
//     thread B   ...[ parked ]waited (8, after 7)....[ parked ]spun (9).....
//
// The cause of a wait is not always known. But the points' numbers give the real order, so a thread
// can go on at the latest when every other has got to a later point. That is also why no trace can
// keep them all parked.
//
// The result does not depend on where batches end. It is for one host thread at a time.
#pragma once

#include "model/uncore/directory.h"

typedef struct Interleaver Interleaver;

// Set `core`, and leave the rest as zeros.
typedef struct InterleavedThread {
    unsigned core; // no other thread has it at the same time

    GQueue *waits_in; // the queue that `link` is in, while it has started and has no batch; or NULL
    GList link;
    GQueue batches;
    uint64_t batch_start; // the time at which the first of those would have begun with no stall
    uint32_t next_shared, next_point;
    uint64_t reserved_at; // when its next access takes effect, if it has had to queue; else 0
    uint64_t next_time;   // of whatever it does next
    uint64_t last_number; // of the last point that it has passed
    uint64_t fresh_line;  // plus 1: a stale one that it has loaded, with no write or point since
    _Atomic uint64_t batches_done; // anyone may read this
} InterleavedThread;

// Whether the others may go on without a thread that has no batch left, because it is blocked.
typedef bool ThreadIsAbsent(InterleavedThread *thread);

// It keeps the pointers. `first` is the thread that there is so far. The others come as a
// TimedBatch.child.
Interleaver *interleaver_new(const CpuModel *model, SharingMap *map, InterleavedThread *first);
void interleaver_free(Interleaver *interleaver);

// A thread may be given batches before its parent's has started it. Once its last batch is done,
// the interleaver has forgotten it.
void interleaver_add(Interleaver *interleaver, InterleavedThread *thread, TimedBatch *timed);

// Goes on until no batch is left, or until a thread that is not absent has none.
void interleaver_run(Interleaver *interleaver, ThreadIsAbsent *is_absent);
