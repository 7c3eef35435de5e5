// How the threads of one address space wait for each other, from which the host interleaves their
// traces. These are the payloads of EVENT_SYNC, EVENT_SPIN and EVENT_SLICE. None is sent until the
// address space has had a second thread.
#pragma once

#include <stdint.h>

// A *point* is a moment of one thread that has a number. The numbers of an address space start at
// 1, and rise in the order in which its threads really passed them.

typedef enum {
    SYNC_PASSES, // it only shows how far the thread has got
    SYNC_WAKES,  // the thread is about to make a system call that may end another's wait
    SYNC_EXITS,  // the same, for the call that ends the thread
    SYNC_WAITED, // the thread has ended a wait of its own
    SYNC_KIND_COUNT,
} SyncKind;

typedef struct {
    uint64_t kind; // SyncKind
    uint64_t number;
    // For SYNC_WAITED: the point that ended the wait, or `number` itself if that is not known.
    uint64_t after;
} SyncEvent;

// The thread has been busy-waiting. The rounds that only waited are left out of its trace, and this
// stands in their place. A wait has at least two, even if it was too short to have such a round.
// The records before the first end with the first look at what the thread waited for.
typedef struct {
    uint64_t number;       // of a point just before the thread's last look
    uint64_t instructions; // that were left out
} SpinEvent;

// Under --deterministic, one thread of an address space runs at a time, for a *slice*. Slices are
// numbered from 1. From the first on, every record and every other event lies within a slice, but
// for the events that a new thread sends before its first. A slice is published as it ends, and it
// also ends with its thread.
typedef struct {
    uint64_t number; // of the slice that begins here; or 0 where it ends
} SliceEvent;
