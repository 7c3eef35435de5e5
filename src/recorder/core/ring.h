// The writer's end of a slot (trace/arena.h). Only one thread at a time uses a Ring.
//
// The writer fills one chunk after another, and waits when it is a whole ring ahead of the host.
// When the host is gone, writing goes on and is lost, so that the program outlives its profiler.
#pragma once

#include "trace/arena.h"

#include <stddef.h>

typedef struct {
    SlotControl *control; // SLOT_BYTES of address space, fixed for the life of the Ring
    uint32_t slot;        // NO_SLOT for a ring in private memory, which nobody reads
    uint64_t sequence;    // chunks finished
    uint64_t *next;       // where the next word goes
    uint32_t guarded;     // a bit for each chunk whose end is protected
    bool is_closed;
} Ring;

// Claims a free slot, or returns NO_SLOT if the host is gone.
uint32_t ring_claim_slot(void);

// Maps the slot at `address`, over what was there, and goes on where its last writer stopped.
void ring_attach(Ring *ring, void *address, uint32_t slot);

// Returns room for a record of that many words. `next_address` is where the last block went.
uint64_t *ring_append(Ring *ring, size_t words, uint64_t next_address);

// Goes on at `next`, within the present chunk, after translated code has written up to there.
void ring_set_position(Ring *ring, uint64_t *next);

// Ends the chunk at ring->next and starts another, waiting for the host if none is free.
void ring_next_chunk(Ring *ring, uint64_t next_address);

static inline uint64_t *ring_chunk_end(const Ring *ring) {
    return slot_chunk(ring->control, ring->sequence) + CHUNK_BYTES / 8;
}

// Lets the host read all that is written: when it next looks, or now.
void ring_publish(Ring *ring);
void ring_publish_now(Ring *ring);

// Waits until the host clears SlotControl.awaits_answer, or is gone.
void ring_await_answer(Ring *ring);

// Protects the end of every chunk, so that the ring needs no more system calls.
void ring_guard_all(Ring *ring);

// The slot must not be touched after this.
void ring_close(Ring *ring);
