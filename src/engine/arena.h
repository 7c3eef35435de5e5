// The host's end of the shared memory of trace/arena.h.
#pragma once

#include "trace/arena.h"

#include <glib.h>
#include <sys/types.h>

typedef struct Arena Arena;

// The calling thread is the host that recorders watch: it must outlive the run, and free the Arena.
Arena *arena_new(const RecorderSettings *settings, GError **error);
void arena_free(Arena *arena);

int arena_fd(const Arena *arena);
ArenaHeader *arena_header(const Arena *arena);
bool arena_header_is_intact(const Arena *arena);

// These three use the locks that trace/arena.h describes.
// Returns a descriptor for the first recorder, which the caller must close; or -1 and errno.
int arena_open_for_recorder(const Arena *arena);
bool arena_has_recorders(const Arena *arena);
pid_t arena_find_lock_holder(const Arena *arena, uint32_t slot); // or 0

// From now on recorders discard what they write, and never wait.
void arena_detach(Arena *arena);

// For a fork of the host that reads the rings too, while the host waits for it. From now on this
// process frees nothing in the arena, answers no question, and does not detach.
void arena_read_as_copy(void);

// Wakes a host thread that waits for work; or waits, briefly, unless the doorbell has changed.
void arena_ring_doorbell(Arena *arena, int threads);
void arena_wait_for_doorbell(Arena *arena, uint32_t seen);

// The reading end of a slot. One host thread at a time may use it.
typedef struct {
    SlotControl *control;
    uint32_t slot;
    uint64_t position; // as SlotControl.head counts
} RingReader;

// Returns false if no writer can have named this slot. Slot 0 is claimed for the first thread.
bool ring_open(RingReader *ring, Arena *arena, uint64_t slot);
// Frees the slot for another writer.
void ring_release(RingReader *ring, Arena *arena);

bool ring_is_intact(const RingReader *ring);
// Lets the writer go on after an EVENT_QUESTION.
void ring_answer(const RingReader *ring);

// The words between the reader's position and `head` that are in one chunk.
typedef struct {
    const uint64_t *start, *end;
    bool ends_chunk;
    uint64_t next_address; // if it does: where its last block went
} RingSpan;

// Returns false if the positions make no sense.
bool ring_peek(const RingReader *ring, uint64_t head, RingSpan *span);
// Moves on to `stop`, within the span; at the end of a chunk, gives it back to the writer.
void ring_advance(RingReader *ring, const RingSpan *span, const uint64_t *stop);

// Frees the memory of all that has been read, if the writer is still in the reader's chunk. The
// writer may go on at any moment, and then pays a page fault for each page that it needs again.
void ring_give_back_memory(const RingReader *ring);

// A writer that found its ring full sleeps until it is woken. Any thread may call these two.
typedef enum {
    WRITER_RUNS,
    WRITER_AWAY,      // in a system call, or asleep with little room
    WRITER_HAS_ROOM,  // asleep, and worth an idle processor
    WRITER_IS_NEEDED, // asleep, with its ring nearly empty
} WriterState;
WriterState slot_writer_state(SlotControl *control);
void slot_wake_writer(SlotControl *control);
uint32_t slot_unread_chunks(SlotControl *control); // of those that the writer has finished
