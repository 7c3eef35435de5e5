// Finds where in a thread's batches Callgrind's options call for a dump or a zero, and cuts the
// batches there.
#pragma once

#include "collect/valgrind/block_facts.h"

typedef struct {
    GArray *calls;       // those that are open
    GHashTable *running; // the functions with a trigger that are in those calls
    FunctionId function; // of the last block
    bool has_called;     // that block has
    uint64_t blocks_since_dump;
} TriggerWatch;

// `parent` is the watch of the thread that has forked, or NULL.
TriggerWatch trigger_watch_new(const TriggerWatch *parent);
void trigger_watch_clear(TriggerWatch *watch);

typedef struct {
    void *self;
    void (*count)(void *self, const BatchResult *part);
    // `reason` is NULL for a zero.
    void (*trigger)(void *self, const char *reason);
} TriggerListener;

// Gives the listener the parts of the batch, and the triggers between them.
void triggers_divide(TriggerWatch *watch, BlockFactsTable *facts, const BatchResult *batch,
                     const TriggerListener *listener);
