// Charges the misses of a simulated run to data objects.
//
// Threads are simulated apart, and one can be far ahead of another. So each thread's misses and
// events wait in a queue, and an address space takes its threads' events in the order of their
// numbers. The misses before an event are looked up in the layout as it is at that event.
#pragma once

#include "collect/attribution/key_counts.h"
#include "collect/objects/inventory.h"

// The parts of a key of a thread's counts.
typedef struct {
    uint32_t block;
    uint8_t instruction;
    uint8_t outcome; // for outcome_events()
    ObjectId object;
} DataKey;

static inline uint64_t data_key(DataKey key) {
    return ((uint64_t)key.block << 16 | (uint64_t)key.instruction << 8 | key.outcome)
               << OBJECT_ID_BITS |
           key.object;
}

static inline DataKey data_key_parts(uint64_t key) {
    uint64_t code = key >> OBJECT_ID_BITS;
    return (DataKey){(uint32_t)(code >> 16), (uint8_t)(code >> 8), (uint8_t)code,
                     key & ((1 << OBJECT_ID_BITS) - 1)};
}

typedef struct Objects Objects;
typedef struct ThreadObjects ThreadObjects;

Objects *objects_new(CodeMap *code);
void objects_free(Objects *objects);
Inventory *objects_inventory(const Objects *objects);

ThreadObjects *objects_thread_begin(Objects *objects);

// `is_counted` has a flag for each block of the batch, or is NULL for all.
void objects_take(ThreadObjects *thread, const Batch *batch, const SimObjectNews *news,
                  const bool *is_counted);

// `settled` is called once the thread's last miss is charged, which may be later and on another
// host thread. It takes over the counts, which are by data_key().
typedef void ObjectsSettled(void *data, KeyCounts counts);
void objects_thread_end(ThreadObjects *thread, ObjectsSettled *settled, void *data);

// After the run: settles all threads, and returns sentences on what could not be followed.
const GPtrArray *objects_finish(Objects *objects);
