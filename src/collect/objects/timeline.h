// Puts the misses and the object events of all threads in one order, and so finds the data object
// of each miss.
//
// Threads are simulated apart, and one can be far ahead of another. So each thread's misses and
// events wait in a queue, and an address space takes its threads' events in the order of their
// numbers. The misses before an event are looked up in the layout as it is at that event.
#pragma once

#include "base/warnings.h"
#include "collect/attribution/key_counts.h"
#include "collect/objects/inventory.h"

// The parts of a key of a thread's counts.
typedef struct {
    uint32_t block;
    uint8_t instruction;
    uint8_t outcome; // for data_outcome_events()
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

// A bit for each SimEvent that a miss with this DataKey.outcome adds one to.
uint64_t data_outcome_events(uint8_t outcome);

// Is told what lies at the addresses that threads contend for, at least once for each address in
// each batch. That is on any host thread, and never before the batch has come to the timeline.
// `start` is that of the heap block or variable, or else 0.
typedef struct SharedDataWatcher {
    void *self;
    void (*found)(void *self, size_t thread_order, uint64_t address, ObjectId object,
                  uint64_t start);
} SharedDataWatcher;

typedef struct Timeline Timeline;
typedef struct TimelineThread TimelineThread;

// Is called once for each thread, when its last miss has been looked up. That may be after the
// thread's end, and on another host thread. It takes over the counts, which are by data_key().
typedef void ThreadSettled(void *data, size_t thread_order, KeyCounts counts);

// The watcher may be NULL.
Timeline *timeline_new(Inventory *inventory, uint32_t line_bytes, const SharedDataWatcher *watcher,
                       ThreadSettled *settled, void *data);
void timeline_free(Timeline *timeline);

// These are an observer's calls. The batch's messages are ObjectEvents that have been checked.
TimelineThread *timeline_thread_begin(Timeline *timeline, const SimThread *identity);
void timeline_add_batch(TimelineThread *thread, const SimBatch *batch);
void timeline_thread_end(TimelineThread *thread);

// After the run: settles all threads, and returns warnings about what could not be followed.
const Warnings *timeline_finish(Timeline *timeline);
