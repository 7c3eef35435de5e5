// Keeps the L1 stages of one address space's threads in step, as far as page faults need it.
//
// Each thread's ring is read on its own, perhaps long after it was written. Left to that, the host
// could unmap a buffer for one thread before it has seen another fill it. So the rings are merged
// at the points that trace/kernel_event.h numbers. A reader passes such a point only when every
// other one has either come to a later point, or has read all that its thread has published:
//
//     main      ... map (1) ......................... unmap (2) ...      held until the worker's
//     worker            ... seen (1), touch, touch ...                   ring has been read
//
// The readers that it waits for are hurried. The earliest point can always be passed once they have
// run, so nothing in a trace can make them all wait. Between points, readers run side by side.
#pragma once

#include "trace/arena.h"

#include <glib.h>

typedef struct MemoryOrder MemoryOrder;

MemoryOrder *memory_order_new(void);
void memory_order_free(MemoryOrder *order);

// What the scheduler should do with a reader's L1 stage.
typedef enum { ORDER_FREE, ORDER_HURRIED, ORDER_HELD } OrderDemand;

// One reader's part, which is all zeros unless it has joined. The order's lock guards it.
typedef struct {
    _Atomic OrderDemand demand; // anyone may read this
    MemoryOrder *order;
    GList link;
    const SlotControl *control;
    uint64_t position; // in its ring, when its L1 stage last returned
    uint64_t waits_at; // a point, or 0
    bool may_pass;     // that point
} OrderMember;

void memory_order_join(OrderMember *member, MemoryOrder *order, const SlotControl *control,
                       uint64_t position);

// The rest is for the member's L1 stage. One that has not joined, or has left, never waits.
void memory_order_leave(OrderMember *member);
// The stage is about to return.
void memory_order_pause(OrderMember *member, uint64_t position);

typedef enum {
    POINT_TAKES_AWAY, // a change that could make earlier touches of other threads fault
    POINT_ADDS,       // any other change, which has to wait only for the changes before it
    POINT_SEEN,       // an EVENT_MEMORY_SEEN
} PointKind;

// Whether the reader may act on an event with this number. If so, it must then say that it has. If
// not, the stage must return, and ask again when it next runs.
bool memory_order_may_pass(OrderMember *member, PointKind kind, uint64_t number);
void memory_order_passed(OrderMember *member, PointKind kind, uint64_t number);
