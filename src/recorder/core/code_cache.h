// The translated code of one address space, shared by its threads.
//
// Invariants:
// - Code is only ever appended, and none is reused until a flush, when no thread is in the cache.
//   So a stale link or look-up entry always leads to valid code: a dead block starts with a jump
//   to its replacement.
// - Fragments and their marks are published before their code can run, and never change after, so
//   a signal handler may read them without the lock.
// - Code that other threads may be running is changed only by one atomic store.
// All functions need the recorder's lock, unless they say otherwise.
#pragma once

#include "recorder/arch/x86_64/fragment.h"

void cache_init(void);

typedef enum {
    ARRIVED_OTHERWISE,
    ARRIVED_BY_LINK,   // through a direct branch that is not linked yet
    ARRIVED_BY_LOOKUP, // through an indirect branch whose target was not in the table
    ARRIVED_STALE,     // the block at this address found that its source had changed
} ArrivalKind;

// How a thread came to need a block, so that the next one need not leave the cache for it.
typedef struct {
    ArrivalKind kind;
    uint8_t *site;       // within the code that the thread left
    uint32_t generation; // `site` means nothing after a flush
} Arrival;

// Callable without the lock by a thread that is in the cache.
uint32_t cache_generation(void);

// Returns the entry of the block at `pc`, translated if need be; or NULL, with the fault that
// running it must raise.
const uint8_t *cache_entry(GuestAddress pc, const Arrival *arrival, FetchFault *fault);

// The entry of the block at `pc`, or NULL if it has none now.
uint8_t *cache_find(GuestAddress pc);

// Drops the translations of all code in the range.
void cache_invalidate(GuestAddress start, GuestAddress end);

// Makes every other thread leave the cache, at which it publishes its trace.
void cache_evict_threads(void);

// Where an indirect branch to `pc` goes first. For a thread in the cache, without the lock.
const uint8_t *cache_lookup_entry(GuestAddress pc);

// These two need no lock. Exit stubs do not count as translated code.
bool cache_holds(const uint8_t *code);
const Fragment *cache_fragment_at(const uint8_t *code);
