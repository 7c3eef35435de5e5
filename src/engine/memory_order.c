#include "engine/memory_order.h"

#include "base/debug.h"

// Change N is the point 2N, and having seen it is the point 2N + 1.
struct MemoryOrder {
    GMutex lock;
    GQueue members;
    unsigned waiting_count;
    uint64_t passed; // nobody has to wait at this point, or at an earlier one
};

MemoryOrder *memory_order_new(void) {
    MemoryOrder *order = g_new0(MemoryOrder, 1);
    g_mutex_init(&order->lock);
    order->passed = 1;
    return order;
}

void memory_order_free(MemoryOrder *order) {
    g_assert(!order->members.length);
    g_mutex_clear(&order->lock);
    g_free(order);
}

static void set_demand(OrderMember *member, OrderDemand demand) {
    if (member->demand != demand) member->demand = demand;
}

// Decides who is held and who is hurried. A reader that is at work has not yet stored its position,
// so it counts as being behind. It comes here again when it returns.
static void review(MemoryOrder *order) {
    OrderMember *earliest = NULL;
    bool some_are_behind = false;
    for (GList *link = order->members.head; link; link = link->next) {
        OrderMember *member = link->data;
        if (member->waits_at) {
            member->may_pass |= member->waits_at <= order->passed;
            set_demand(member, member->may_pass ? ORDER_HURRIED : ORDER_HELD);
            if (!earliest || member->waits_at < earliest->waits_at) earliest = member;
        } else {
            bool is_behind =
                order->waiting_count && member->position != atomic_load(&member->control->head);
            set_demand(member, is_behind ? ORDER_HURRIED : ORDER_FREE);
            some_are_behind |= is_behind;
        }
    }
    if (!earliest || some_are_behind) return;
    earliest->may_pass = true;
    set_demand(earliest, ORDER_HURRIED);
}

static void stop_waiting(OrderMember *member) {
    member->order->waiting_count -= member->waits_at != 0;
    member->waits_at = 0;
    member->may_pass = false;
    set_demand(member, ORDER_FREE);
}

void memory_order_join(OrderMember *member, MemoryOrder *order, const SlotControl *control,
                       uint64_t position) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&order->lock);
    *member = (OrderMember){
        .order = order, .link.data = member, .control = control, .position = position};
    g_queue_push_tail_link(&order->members, &member->link);
}

void memory_order_leave(OrderMember *member) {
    MemoryOrder *order = member->order;
    if (!order) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&order->lock);
    stop_waiting(member);
    g_queue_unlink(&order->members, &member->link);
    member->order = NULL;
    if (order->waiting_count) review(order);
}

void memory_order_pause(OrderMember *member, uint64_t position) {
    MemoryOrder *order = member->order;
    if (!order) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&order->lock);
    member->position = position;
    if (order->waiting_count)
        review(order);
    else
        set_demand(member, ORDER_FREE);
}

// A damaged number may wrap round, but gives no point 0.
static uint64_t point_of(PointKind kind, uint64_t number) {
    return MAX(2 * number + (kind == POINT_SEEN), 1);
}

bool memory_order_may_pass(OrderMember *member, PointKind kind, uint64_t number) {
    MemoryOrder *order = member->order;
    if (!order) return true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&order->lock);
    const uint64_t point = point_of(kind, number);
    bool is_due = order->members.length == 1 || point - (kind == POINT_ADDS) <= order->passed;
    if (!is_due && !member->waits_at) {
        member->waits_at = point;
        order->waiting_count++;
        review(order);
    }
    if (!is_due && !member->may_pass) {
        debug_count("engine: waits for other threads' traces", 1);
        return false;
    }
    stop_waiting(member);
    return true;
}

void memory_order_passed(OrderMember *member, PointKind kind, uint64_t number) {
    MemoryOrder *order = member->order;
    if (!order) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&order->lock);
    order->passed = MAX(order->passed, point_of(kind, number) | 1);
}
