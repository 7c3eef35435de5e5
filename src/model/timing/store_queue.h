// The stores of a window that a load may have to take its data from. A store enters the queue with
// its instruction, and is written to the first-level cache after that has retired, in order.
#pragma once

#include "isa/macro_op.h"
#include "model/config/cpu_model.h"
#include "model/timing/times.h"

// The bytes of one access. Those of a masked one are its whole vector.
typedef struct {
    uint64_t start;
    uint32_t size_bytes; // 0 for no access
    bool is_masked;
} AccessedBytes;

typedef struct {
    TimedValue data;
    Times address_ready, retired, written;
    AccessedBytes bytes;
    const MacroOp *op;
} QueuedStore;

// A filter, so that most loads need no search. Its size changes no result.
enum { STORE_FILTER_WORDS = 1024, STORE_FILTER_WORD_BYTES = 8 };

typedef struct {
    uint32_t capacity;
    uint64_t first, next; // stores are numbered through all windows, from 1
    Times last_written;
    QueuedStore ring[CPU_MAX_STORES];
    uint64_t latest[STORE_FILTER_WORDS]; // the last store to a word with these low address bits
} StoreQueue;

// The queue is all zeros before the first call.
void store_queue_restart(StoreQueue *queue, const CpuModel *model);

// When there is room for another store.
static inline Times store_queue_has_room(const StoreQueue *queue) {
    if (queue->next - queue->first < queue->capacity) return (Times){0};
    return queue->ring[(queue->next - queue->capacity) % CPU_MAX_STORES].written;
}

void store_queue_add(StoreQueue *queue, const QueuedStore *store);

// The latest store in the queue that has written any of these bytes, or NULL.
const QueuedStore *store_queue_find(const StoreQueue *queue, AccessedBytes bytes);

// Whether a load can have all its bytes from the store. If not, it must wait for the cache.
static inline bool store_can_forward(const QueuedStore *store, AccessedBytes load) {
    return !store->bytes.is_masked && load.start >= store->bytes.start &&
           load.start + load.size_bytes <= store->bytes.start + store->bytes.size_bytes;
}
