#include "model/timing/store_queue.h"

#include <glib.h>

void store_queue_restart(StoreQueue *queue, const CpuModel *model) {
    queue->capacity = model->core.stores;
    queue->first = ++queue->next;
    queue->last_written = (Times){0};
}

static uint64_t first_word(AccessedBytes bytes) {
    return bytes.start / STORE_FILTER_WORD_BYTES;
}

static unsigned word_count(AccessedBytes bytes) {
    unsigned end = (unsigned)(bytes.start % STORE_FILTER_WORD_BYTES) + bytes.size_bytes;
    return (end + STORE_FILTER_WORD_BYTES - 1) / STORE_FILTER_WORD_BYTES;
}

void store_queue_add(StoreQueue *queue, const QueuedStore *store) {
    for (unsigned i = 0; i < word_count(store->bytes); i++)
        queue->latest[(first_word(store->bytes) + i) % STORE_FILTER_WORDS] = queue->next;
    // The fields are copied one by one, for the reason that timed_value_set() gives.
    QueuedStore *queued = &queue->ring[queue->next++ % CPU_MAX_STORES];
    timed_value_set(&queued->data, &store->data);
    queued->address_ready = store->address_ready;
    queued->retired = store->retired;
    queued->written = store->written;
    queued->bytes.start = store->bytes.start;
    queued->bytes.size_bytes = store->bytes.size_bytes;
    queued->bytes.is_masked = store->bytes.is_masked;
    queued->op = store->op;
    queue->last_written = store->written;
}

const QueuedStore *store_queue_find(const StoreQueue *queue, AccessedBytes bytes) {
    const uint64_t oldest = queue->next - MIN(queue->next - queue->first, queue->capacity);
    uint64_t number = 0;
    for (unsigned i = 0; i < word_count(bytes); i++)
        number = MAX(number, queue->latest[(first_word(bytes) + i) % STORE_FILTER_WORDS]);
    for (; number >= oldest; number--) {
        const QueuedStore *store = &queue->ring[number % CPU_MAX_STORES];
        if (store->bytes.start < bytes.start + bytes.size_bytes &&
            bytes.start < store->bytes.start + store->bytes.size_bytes)
            return store;
    }
    return NULL;
}
