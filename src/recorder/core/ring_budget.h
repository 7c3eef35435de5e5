// Decides which threads of a process may fill the whole of their ring's chunks.
//
// A long ring makes a busy thread faster, but a thousand of them would take 8 GiB. So only
// LONG_RINGS threads have one at a time, and the others use just the start of each chunk. A thread
// keeps its long ring until it ends, or until the others have gone on for long without it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { LONG_RINGS = 16 };

// From now on the long rings are those of the first threads, whatever any thread does. Where a
// chunk ends is then the same in every run.
void ring_budget_make_repeatable(void);

// The process has this many threads from now on.
void ring_budget_set_thread_count(unsigned count);
// For the child of a fork, before its ring joins.
void ring_budget_reset(void);

// Returns a new ring's number, which is not 0.
uint64_t ring_budget_join(void);
void ring_budget_leave(uint64_t ring);

// Whether the ring's first chunk is long. Most threads of a large pool never fill one.
bool ring_budget_starts_long(uint64_t ring);
// The ring has finished a chunk. Returns whether its next one is long.
bool ring_budget_renew(uint64_t ring);

// Each guard splits a ring's mapping, and Linux allows a process about 65,000 mappings. Where this
// is true, a short ring must guard only the chunk that it is in.
bool ring_budget_lacks_mappings(void);
