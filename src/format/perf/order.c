#include "format/perf/order.h"

void perf_order_init(PerfOrder *order, PerfDeliver *deliver, void *context) {
    *order = (PerfOrder){deliver, context, .new_memory = g_ptr_array_new_with_free_func(g_free),
                         .old_memory = g_ptr_array_new_with_free_func(g_free)};
}

void perf_order_clear(PerfOrder *order) {
    g_free(order->waiting);
    g_ptr_array_unref(order->new_memory);
    g_ptr_array_unref(order->old_memory);
}

void perf_order_add(PerfOrder *order, const PerfRecord *record, bool is_sample) {
    if (!record->time || record->time == UINT64_MAX) {
        order->deliver(order->context, record);
        return;
    }
    if (order->count == order->capacity) {
        order->capacity = MAX(1024, order->capacity * 2);
        order->waiting = g_renew(PerfRecord, order->waiting, order->capacity);
    }
    order->waiting[order->count++] = *record;
    order->newest_time = MAX(order->newest_time, record->time);
    order->needs_sorting |= !is_sample;
}

void perf_order_keep(PerfOrder *order, void *memory) {
    g_ptr_array_add(order->new_memory, memory);
}

// Where the run of rising times that begins at `start` ends.
static size_t end_of_run(const PerfRecord *records, size_t start, size_t count) {
    while (++start < count && records[start - 1].time <= records[start].time) continue;
    return MIN(start, count);
}

// Each ring's records are in order already, so merging those runs takes a few passes where a
// general sort would take twenty. Equal times keep their order.
static void sort_waiting(PerfOrder *order) {
    size_t count = order->count;
    PerfRecord *from = order->waiting, *to = NULL;
    while (end_of_run(from, 0, count) < count) {
        if (!to) to = g_new(PerfRecord, order->capacity);
        for (size_t out = 0; out < count;) {
            size_t left = out, middle = end_of_run(from, left, count);
            size_t right = middle, end = end_of_run(from, middle, count);
            while (out < end) {
                bool is_left =
                    right == end || (left < middle && from[left].time <= from[right].time);
                to[out++] = from[is_left ? left++ : right++];
            }
        }
        order->waiting = to;
        to = from;
        from = order->waiting;
    }
    g_free(to);
}

static bool is_sample(const PerfRecord *record) {
    ByteCursor header = cursor_over(record->bytes, sizeof(struct perf_event_header));
    return cursor_u32(&header) == PERF_RECORD_SAMPLE;
}

void perf_order_deliver(PerfOrder *order) {
    if (order->needs_sorting) sort_waiting(order);
    order->needs_sorting = false;
    size_t kept = 0;
    for (size_t i = 0; i < order->count; i++) {
        const PerfRecord *record = &order->waiting[i];
        if (record->time <= order->due_time) {
            order->deliver(order->context, record);
        } else {
            order->needs_sorting |= !is_sample(record);
            order->waiting[kept++] = *record;
        }
    }
    order->count = kept;
}

void perf_order_next_round(PerfOrder *order) {
    order->due_time = order->newest_time;
    GPtrArray *delivered = order->old_memory;
    g_ptr_array_set_size(delivered, 0);
    order->old_memory = order->new_memory;
    order->new_memory = delivered;
}
