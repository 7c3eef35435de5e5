// Fills a thread's batches and queues them for the outer stage, during one call of its L1 stage.
#pragma once

#include "engine/reader.h"

#include <string.h>

typedef struct {
    SimRun *run;
    ThreadReader *reader;
    BlockIds ids;
    bool may_go_on; // the queue to the outer stage has room
    bool is_held;   // at an event that must wait for other threads; it then may not go on either
} BatchFiller;

// The batch that is being filled, which is begun if need be.
QueuedBatch *filler_batch(BatchFiller *filler);

// Queues that batch. `next_address` is where its last block went.
void filler_send(BatchFiller *filler, BatchSequel sequel, uint64_t next_address);
// Gives that batch what the counts of the thread's slot have gained since they were last taken.
void filler_take_slot_counts(BatchFiller *filler, uint64_t instructions, uint64_t syscalls);
// Queues it as the thread's last. The counts are those of the thread's slot.
void filler_send_last(BatchFiller *filler, uint64_t instructions, uint64_t syscalls);

// NULL if the word is not the header of a known block's record.
static inline const Block *filler_block(const BatchFiller *filler, uint64_t header) {
    return block_of_header(filler->run->result->blocks, filler->ids, header);
}

// For text in shared memory, which the program may have left without its zero byte.
static inline void copy_shared_text(char *to, const char *from, size_t size_bytes) {
    memcpy(to, from, size_bytes);
    to[size_bytes - 1] = 0;
}
