// Counts one thread's blocks, calls and jumps by context, a block at a time, by Callgrind's rules:
// a jump to another function is a call, and what a skipped function costs goes to the call that
// led into it. This is several times slower than the ThreadCounter, which still runs beside it
// and says which blocks count. So it runs only for the options that need it.
#pragma once

#include "collect/valgrind/block_facts.h"
#include "collect/valgrind/contexts.h"

typedef struct ContextCounter ContextCounter;

// It adds to `counts`. With a `parent`, which has forked, it starts in the same calls.
ContextCounter *context_counter_new(ContextTable *table, BlockFactsTable *facts, KeyCounts *counts,
                                    const ContextCounter *parent);
void context_counter_free(ContextCounter *counter);

// `is_counted` has a flag for each block, or is NULL if all count.
void context_counter_batch(ContextCounter *counter, const BatchResult *batch,
                           const bool *is_counted);
void context_counter_event(ContextCounter *counter, const ThreadEvent *event);
void context_counter_add_to_last(ContextCounter *counter, SimEvent event, uint64_t count);

// Brings `counts` up to date, with what the open calls have cost so far. Call it before they are
// read, copied or cleared.
void context_counter_settle(ContextCounter *counter);

// For after a gap in the batches: goes on as if in no call.
void context_counter_forget_calls(ContextCounter *counter);
