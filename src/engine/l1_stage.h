// One visit to a thread's L1 stage, shared by l1_stage.c and reader_events.c.
#pragma once

#include "engine/run.h"

#include <string.h>

typedef struct {
    Run *run;
    Reader *reader;

    BlockIds ids;
    bool may_go_on;    // the queue to the outer stage has room
    Reader *successor; // takes over the slot after an exec
} L1Visit;

static inline const Block *l1_block(const L1Visit *visit, uint64_t header) {
    return block_of_header(visit->run->result->blocks, visit->ids, header);
}

// The program may have left it without an end.
static inline void copy_text(char *to, const char *from, size_t size_bytes) {
    memcpy(to, from, size_bytes);
    to[size_bytes - 1] = 0;
}

// In l1_stage.c.
// The batch that is being filled, which is begun if need be.
QueuedBatch *l1_batch(L1Visit *visit);
// These two queue it for the outer stage. The counts are the slot's.
void l1_send(L1Visit *visit, Sequel sequel, uint64_t next_address);
void l1_send_last(L1Visit *visit, uint64_t instructions, uint64_t syscalls);

// In reader_questions.c. Takes the payload of an EVENT_QUESTION; false if that makes no sense.
bool l1_answer(L1Visit *visit, const void *payload);

// In reader_events.c. Returns the end of the event, or NULL if there is none at `start`.
const uint64_t *l1_take_event(L1Visit *visit, const uint64_t *start, const uint64_t *end);
