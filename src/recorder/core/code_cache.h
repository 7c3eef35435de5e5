// The translated code of one address space, which its threads share.
//
// A block is translated when a thread first needs it. Going back to the dispatcher costs hundreds
// of cycles, so blocks are then joined until a thread stays in the cache for good:
//
//      code                                          stubs
//     +-----------------------------+               +-----------------------+
//     | block A  ...  branch -------|--- at first ->| leave with EXIT_LINK  |--> dispatcher
//     |                  | linked   |               |                       |
//     | block B  <-------+          |               |                       |
//     |          ...  return -------|-> look-up     |                       |
//     |                             |   table --+   |                       |
//     | look-up entry for C  <------|-----------+   |                       |
//     |    is the target C?  no ----|-> the next -->| leave with EXIT_LOOKUP|--> dispatcher
//     | block C  <-- yes            |   entry       |                       |
//     +-----------------------------+               +-----------------------+
//
// - A direct branch leads to an exit stub until its target is translated, and is then *linked*:
//   patched to lead straight there.
// - An indirect branch jumps through a table, indexed by the low bits of its target, to a *look-up
//   entry*. That compares the target with its own, and else goes on to the next entry of its chain.
//   One through a read-only slot is linked like a direct branch (fixed_targets.h).
// - A block *dies* when its guest code is unmapped or changed. Its first instruction becomes a jump
//   to its replacement, or to a stub that asks for one. So whatever led to it still leads to valid
//   code, and no list of incoming links is needed.
// - When the cache is full, all threads are *evicted* from it, and it is *flushed*: emptied whole.
//   Programs seldom fill it, so nothing finer would repay its bookkeeping.
//
// Threads run this code with no lock, while another thread adds to it. That is safe because:
// - Code is only ever appended, and no memory is reused until a flush.
// - A fragment and its recovery points are published before its code can run, and never change
//   afterwards, so a signal handler may read them too.
// - Code that other threads may be running is changed only by one atomic store.
//
// A run that switches modes has all this twice: for code that traces, and for code that only
// counts. Nothing leads from one to the other, and a thread is given code for its present mode.
//
// All functions need the recorder's lock, unless they say otherwise.
#pragma once

#include "recorder/core/fragment.h"
#include "recorder/core/guest_code.h"

void cache_init(void);

typedef enum {
    ARRIVED_OTHERWISE,
    ARRIVED_BY_LINK,   // through a direct branch that is not linked yet
    ARRIVED_BY_LOOKUP, // through an indirect branch whose target was not in the table
    ARRIVED_STALE,     // the block at this address found that its guest code had changed
} ArrivalKind;

// How a thread came to need a block, so that the next one need not leave the cache for it.
typedef struct {
    ArrivalKind kind;
    uint8_t *site;       // within the code that the thread left
    uint32_t generation; // `site` means nothing after a flush
} Arrival;

// The number of flushes so far. A thread that is in the cache may call this without the lock.
uint32_t cache_generation(void);

// Returns the entry of the block at `pc`, translated if need be; or NULL, with the fault that
// running it must raise.
const uint8_t *cache_entry(GuestAddress pc, const Arrival *arrival, FetchFault *fault);

// Drops the translations of all code in the range, and of branches whose fixed targets it holds.
void cache_invalidate(GuestAddress start, GuestAddress end);

// Flushes the cache, for when all code must be translated differently from now on.
void cache_drop_all(void);

// Makes every other thread leave the cache, at which it publishes its trace.
void cache_evict_threads(void);

// The rest needs no lock.

const uint8_t *const *cache_lookup_table(void);

// Whether this is translated code. The stubs do not count.
bool cache_holds(const uint8_t *code);
// The fragment that holds this translated code. The calling thread is in the cache, or has the
// lock.
const Fragment *cache_fragment_at(const uint8_t *code);
