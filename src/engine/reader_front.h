// One turn of a thread's front half, shared by reader.c and reader_events.c.
#pragma once

#include "engine/run.h"

#include <string.h>

typedef struct {
    Run *run;
    Reader *reader;

    BlockIds ids;
    bool may_go_on; // the queue to the back half has room
    bool releases_slot;
    Reader *successor; // takes over the slot after an exec
} Front;

static inline const Block *front_block(const Front *front, uint64_t header) {
    return block_of_header(front->run->result->blocks, front->ids, header);
}

// The program may have left it without an end.
static inline void copy_text(char *to, const char *from, size_t size_bytes) {
    memcpy(to, from, size_bytes);
    to[size_bytes - 1] = 0;
}

// In reader.c. Takes over the references to `space`, which may be NULL, and `process`.
Reader *reader_new(Run *run, RingReader ring, Space *space, Process *process);
// The parcel that is being filled, which is begun if need be.
Parcel *front_parcel(Front *front);
// These two queue it for the back half. The counts are the slot's.
void front_send(Front *front, Sequel sequel, uint64_t next_address);
void front_send_last(Front *front, uint64_t instructions, uint64_t syscalls);

// In reader_questions.c. Takes the payload of an EVENT_QUESTION; false if that makes no sense.
bool front_answer(Front *front, const void *payload);

// In reader_events.c. Returns the end of the event, or NULL if there is none at `start`.
const uint64_t *front_take_event(Front *front, const uint64_t *start, const uint64_t *end);
