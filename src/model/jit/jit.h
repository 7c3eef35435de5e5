// Compiles the L1 stage's hot blocks to machine code that takes their records.
//
// What a block's definition says becomes constants in that code, so a hit costs about ten
// instructions, and nothing is looked up. It does just what the interpreter does, calls the same
// look-ups for all but hits, and trusts no word of a record. It reaches a core's state only through
// registers, so one core after another can use it: see jit_pool.h.
#pragma once

#include "model/jit/code_writer.h"

typedef struct Jit Jit;

typedef struct {
    uint64_t blocks_compiled, bytes_compiled; // the bytes are those of the hot area
    uint64_t flushes;
} JitStatistics;

#ifdef __x86_64__
// When its code fills `code_bytes`, it starts afresh. It is attached to the target's core, and adds
// to `statistics` as it goes. Returns NULL where such code cannot run.
Jit *jit_new(const JitTarget *target, size_t code_bytes, JitStatistics *statistics);
void jit_free(Jit *jit);

// These pass it from one core to another with the same settings, block ids and memory, and with the
// real layout.
void jit_detach(Jit *jit);
void jit_attach(Jit *jit, const JitTarget *target, JitStatistics *statistics);

// Takes records from `start` into a batch that is not full, for as long as their blocks are hot.
// Returns where it stopped. That is `start` if the first block is left to the interpreter.
const uint64_t *jit_take_records(Jit *jit, BlockIds ids, const uint64_t *start, const uint64_t *end,
                                 Batch *batch);
#else
// Other architectures have no code writer. Nor have they a recorder, so only tests have records.
#define jit_new(target, code_bytes, statistics) ((void)(target), (Jit *)NULL)
#define jit_free(jit) (void)(jit)
#define jit_detach(jit) (void)(jit)
#define jit_attach(jit, target, statistics) (void)(jit)
#define jit_take_records(jit, ids, start, end, batch) (start)
#endif
