// When the loads of a window have their data and its stores are written, given their real
// addresses.
//
// A load waits for the latest store to any of its bytes, and for no other, as if the core always
// guessed right which that is. If the store has all the load's bytes it *forwards* them. If not,
// the load must wait until the store has retired and reached the cache.
#pragma once

#include "model/timing/miss_timer.h"
#include "model/timing/store_queue.h"
#include "model/timing/unit_group.h"

typedef struct {
    struct {
        float load_interval, store_interval;
        float load, forward, slow_forward, failed_forward, split;
    } cycles;
    uint32_t line_bytes;
    unsigned vector_shift;
    UnitGroup load_ports;
    Times stores_free; // when the next can start
    StoreQueue stores;
    MissTimer miss_timer;
} LoadStoreUnit;

// The unit is all zeros before this. Its miss timer is set up and restarted apart. If that is left
// as zeros, nothing misses.
void load_store_unit_init(LoadStoreUnit *unit, const CpuModel *model);

// Time starts again from 0, with no store in flight.
void load_store_unit_restart(LoadStoreUnit *unit, const CpuModel *model);

// An instruction with an access, which entered the pipeline at `entered`.
typedef struct {
    const MacroOp *op;
    Times entered;
    TimedValue address; // when it is known and translated
} MemoryInstruction;

// Makes the address wait for a translation that an earlier miss has asked for.
static inline void load_store_unit_translate(LoadStoreUnit *unit, AccessedBytes bytes,
                                             TimedValue *address) {
    const InFlight *page = page_in_flight(&unit->miss_timer, bytes.start);
    if (page) address->ready = in_flight_arrival(page, address->ready);
}

// Writes the loaded value, as it is if the load has no miss of its own.
void load_store_unit_load(LoadStoreUnit *unit, const MemoryInstruction *instruction,
                          AccessedBytes bytes, TimedValue *loaded);

// Returns when the store has its place in the queue and its address, and so may retire.
Times load_store_unit_start_store(LoadStoreUnit *unit, const MemoryInstruction *instruction,
                                  AccessedBytes bytes);

// Queues the store, whose `written` is so far only when its line is there.
void load_store_unit_retire_store(LoadStoreUnit *unit, QueuedStore *store);
