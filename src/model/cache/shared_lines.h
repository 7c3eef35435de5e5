// Lists a core's accesses to memory that other cores use, for model/uncore/.
//
// A core's own caches are simulated as if it were alone, since a coherence miss leaves them as a
// hit would: with the line as the most recent. So the L1 stages of threads need not wait for each
// other, and only have to say what they did. A hit in the index (first_level.h) says nothing, so
// the index is kept from having the lines that matter:
//
//     the line is            loads hit in the index      stores hit in the index
//     in a private page      always                      always
//     in a read-only page    always                      never
//     in a shared page       after the epoch's first     after the epoch's first
//     contended              never                       never
//
// An *epoch* is a short part of a thread's run, in which it neither waits nor wakes another.
#pragma once

#include "model/cache/first_level.h"

// From now on the first level lists accesses. `core` is its number in the map.
void shared_lines_start(FirstLevel *first, SharingMap *map, unsigned core);

// `batch_number` counts the core's batches.
void shared_lines_begin_epoch(FirstLevel *first, Caution caution, uint32_t batch_number);

// For an access within one line, which a look-up has just made, and has not yet passed on. This
// corrects the line's entry in the index.
void shared_lines_take(FirstLevel *first, MemoryAccess access, uint32_t owner);
// The same for a prefetch or a non-temporal store, which leaves the line out of the index.
void shared_lines_take_hint(FirstLevel *first, MemoryAccess access, uint32_t owner);
