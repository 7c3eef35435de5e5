// Puts records in the order of their times. Each CPU has a ring of its own, so a sample can
// be read before the record that mapped its code.
//
// A *round* is one pass over all rings. A record that comes in round 3 was written after its ring
// was read in round 2, and so after every record of round 1. Hence at the end of round 2, all
// records up to the newest of round 1 are there, and can be delivered.
#pragma once

#include "format/perf/events.h"

typedef struct {
    uint64_t time;
    const uint8_t *bytes; // from its header on
    const PerfEvent *event;
    uint64_t offset; // in the file, for errors
} PerfRecord;

typedef void PerfDeliver(void *context, const PerfRecord *record);

typedef struct {
    PerfDeliver *deliver;
    void *context;
    PerfRecord *waiting;
    size_t count, capacity;
    bool needs_sorting;   // some waiting record is no sample; among samples, order does not matter
    uint64_t newest_time; // of all records so far
    uint64_t due_time;    // what that was when the last round ended
    GPtrArray *new_memory, *old_memory; // that holds the records of this round, and of the last
} PerfOrder;

void perf_order_init(PerfOrder *order, PerfDeliver *deliver, void *context);
void perf_order_clear(PerfOrder *order);

// A record with no time is delivered at once. Its bytes must last until the next round has ended.
void perf_order_add(PerfOrder *order, const PerfRecord *record, bool is_sample);

// Frees memory from g_malloc() when the next round has ended.
void perf_order_keep(PerfOrder *order, void *memory);

// A round ends with these two. Between them, the memory of the round before is still there.
void perf_order_deliver(PerfOrder *order);
void perf_order_next_round(PerfOrder *order);
