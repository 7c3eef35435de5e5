// The writer's end of a slot (trace/arena.h). Only one thread at a time uses a Ring.
//
// The writer fills one chunk after another, and waits when it is a whole ring ahead of the host.
// When the host is gone, writing goes on and is lost, so that the program outlives its profiler.
//
// A chunk is *short* if the writer has protected all but its start, to save memory. The host need
// not know, since any chunk may end early. ring_budget.h says when that is done.
#pragma once

#include "trace/arena.h"

#include <stddef.h>

// A short chunk still holds thousands of records, which repay the fault at its end.
enum { SHORT_CHUNK_BYTES = 64 * 1024 };

typedef enum { GUARDS_AT_REST, GUARDS_MOVING, GUARDS_FIXED } GuardState;

typedef struct {
    SlotControl *control; // SLOT_BYTES of address space, fixed for the life of the Ring
    uint32_t slot;        // NO_SLOT for a ring in private memory, which nobody reads
    uint64_t sequence;    // chunks finished
    uint64_t *next;       // where the next word goes
    uint32_t guarded;     // a bit for each chunk whose end is protected
    uint32_t shortened;   // a bit for each of those that is short
    _Atomic GuardState guard_state;
    uint64_t budget_number; // 0 if its chunks are always long
    bool is_closed;
} Ring;

// Claims a free slot, or returns NO_SLOT if the host is gone.
uint32_t ring_claim_slot(void);

// Maps the slot at `address`, over what was there, and goes on where its last writer stopped.
void ring_attach(Ring *ring, void *address, uint32_t slot);

// Makes a ring that has just been attached subject to the budget of its process's threads.
void ring_ration(Ring *ring);

// Returns room for a record of that many words. `next_address` is where the last block went.
uint64_t *ring_append(Ring *ring, size_t words, uint64_t next_address);

// Goes on at `next`, within the present chunk, after translated code has written up to there.
void ring_set_position(Ring *ring, uint64_t *next);

// Ends the chunk at ring->next and starts another, waiting for the host if none is free.
void ring_next_chunk(Ring *ring, uint64_t next_address);

static inline uint64_t *ring_chunk_end(const Ring *ring) {
    const bool is_short = ring->shortened >> ring->sequence % RING_CHUNKS & 1;
    return slot_chunk(ring->control, ring->sequence) +
           (is_short ? SHORT_CHUNK_BYTES : CHUNK_BYTES) / 8;
}

// Lets the host read all that is written: when it next looks, or now.
void ring_publish(Ring *ring);
void ring_publish_now(Ring *ring);

// Waits until the host clears SlotControl.awaits_answer, or is gone.
void ring_await_answer(Ring *ring);

// Protects the end of every chunk, so that the ring needs no more system calls. Each chunk then
// keeps its length. Any thread may call this.
void ring_guard_all(Ring *ring);

// The slot must not be touched after this.
void ring_close(Ring *ring);
