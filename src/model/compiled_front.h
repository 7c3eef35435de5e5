// The front half's hot blocks, compiled to machine code that takes their records.
//
// What a block's definition says becomes constants in that code, so a hit costs about ten
// instructions, and nothing is looked up. The code belongs to one core. It does just what
// core_take_block does, calls the same kernels for all but hits, and trusts no word of a record.
#pragma once

#include "model/core.h"

typedef struct CompiledFront CompiledFront;

#ifdef __x86_64__
// Returns NULL where this processor cannot run such code.
CompiledFront *compiled_front_new(Core *core);
void compiled_front_free(CompiledFront *front);

// Takes records from `start`, which is that of a known block, for as long as their blocks are hot.
// Returns where it stopped: at `start` if that block is left to the caller.
const uint64_t *compiled_front_run(CompiledFront *front, BlockIds ids, const uint64_t *start,
                                   const uint64_t *end, Batch *batch);
#else
// There is no recorder there, so only the tests have records to take.
#define compiled_front_new(core) NULL
#define compiled_front_free(front) (void)(front)
#define compiled_front_run(front, ids, start, end, batch) (start)
#endif
