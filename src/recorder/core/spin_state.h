// What a thread knows of the busy-wait that it may be in. core/spin.h explains the terms.
#pragma once

#include "recorder/core/guest_memory.h"
#include "trace/thread_event.h"

// One passage through a waiting point, and how far the thread's trace and counts had got there.
typedef struct {
    GuestAddress pc, sp;
    uint64_t *position; // in the ring
    uint64_t count;     // Context.cursor, if blocks are not recorded
    uint64_t syscalls;
    uint8_t loop; // SpinSite.loop
} Passage;

// When the thread next yields or sleeps; see core/back_off.h.
typedef struct {
    unsigned site_flags; // the SiteFlags of the wait's first point
    uint64_t rounds;
    uint64_t began_ns, next_ns; // both 0 until the clock has first been read
} BackOff;

enum { WAIT_MAX_PASSAGES = 16 };

typedef struct {
    // Translated code writes these three.
    GuestAddress unchecked_store; // the last that ran with no check; or 0
    bool has_progressed;
    bool has_left_loop[UINT8_MAX + 1]; // by SpinSite.ended_loop

    uint8_t loop; // of the last waiting point

    // The waiting points since the SpinEvent, each listed once. There are none outside a wait.
    unsigned passage_count;
    Passage passages[WAIT_MAX_PASSAGES];
    SpinEvent *event;
    uint64_t published; // SlotControl.head when that event was written

    unsigned unsure_rounds;      // short ones in a row, of which an unchecked store hid the truth
    GuestAddress store_to_check; // or 0
    bool has_waited;             // in the round that has just ended
    BackOff back_off;
    uint64_t uncounted; // instructions that were taken off Context.cursor or Context.work
} SpinState;

// Whether the end of the trace may still be taken back, and so should not be published.
static inline bool spin_holds_trace(const SpinState *state) {
    return state->passage_count;
}
